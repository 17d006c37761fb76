"""Pictures, as every model server takes them: whole, upright, and PNG or JPEG."""

import io
import warnings

from PIL import ExifTags, Image, ImageOps

from tools.documents.document import Document, Omission, Picture
from tools.files.text_files import Unreadable
from tools.results import Phrase

MAX_MEGAPIXELS = 120
_FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]
_PHOTOS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")


def read(data: bytes, name: str) -> Document:
    formats = _FORMATS
    if data[4:8] == b"ftyp" and data[8:12] != b"avif":
        import pi_heif  # type: ignore[import-untyped, unused-ignore]

        pi_heif.register_heif_opener()
        formats = [*formats, "HEIF"]
    Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 10**6
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        cause = f"{name} has too many pixels."
        raise Unreadable("documents.many_pixels", cause, path=name, limit=MAX_MEGAPIXELS) from None
    # The further frames of a phone's MPO file are previews and depth maps.
    has_more = image.format != "MPO" and getattr(image, "is_animated", False)
    image.load()  # raises if it is damaged
    is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    if image.format not in ("PNG", "JPEG") or image.mode == "CMYK" or not is_upright:
        data = encode(ImageOps.exif_transpose(image), is_photo=image.format in _PHOTOS)
    more = Omission(Phrase("documents.first_frame", {"path": name}), "Only its first frame.")
    return Document((), (more,) if has_more else (), is_converted=True, pictures=(Picture(data),))


def encode(image: Image.Image, *, is_photo: bool) -> bytes:
    output = io.BytesIO()
    if image.mode.startswith("I;16"):  # `convert` would clip it to white
        image = image.convert("I").point(lambda value: value * (1 / 256))
    if image.has_transparency_data:
        image.convert("RGBA").save(output, "PNG")
    else:
        image.convert("RGB").save(output, "JPEG" if is_photo else "PNG", quality=90)
    return output.getvalue()
