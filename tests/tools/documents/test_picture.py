import base64
import io

import pytest
from PIL import Image

from tests.tools.conftest import worded
from tests.tools.documents.files import picture
from tools.documents.reader import read_document
from tools.files.text_files import Unreadable

# A red picture, 16 by 8. Our library can only decode this format.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAXxtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAA"
    "AAAAAAAAAAACJpbG9jAAAAAERAAAEAAQAAAAABoAABAAAAAAAAADQAAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAAB"
    "AABodmMxAAAAAA5waXRtAAAAAAABAAAA/GlwcnAAAADcaXBjbwAAAHVodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADw"
    "NgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQApQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbqrprm4CGgwIAA"
    "AAyAAAADAIRiAAEABkQBwXPBiQAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAAChjbGFwAA"
    "AAEAAAAAEAAAAIAAAAAf///9AAAAAC////yAAAAAIAAAAQcGl4aQAAAAADCAgIAAAAGGlwbWEAAAAAAAAAAQABBYEC"
    "AwWEAAAAPG1kYXQAAAAwKAGvEyFmY0D4EPdn/+u8Ff+Vaz/zN7HpzshHQMDSIICbQEiTXVALFhCAh3alVtz4"
)


def sent(data):
    return read_document(data, "a", pictures=True).pictures[0].data


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_upright_png_or_jpeg_is_untouched(kind):
    assert sent(picture(kind)) == picture(kind)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF"])
def test_a_photo_is_turned_upright(kind):
    image = Image.open(io.BytesIO(sent(picture(kind, orientation=6))))
    assert (image.size, image.getexif().get(0x0112, 1)) == ((20, 40), 1)
    assert image.convert("L").getpixel((10, 5)) < 50


@pytest.mark.parametrize(
    "data",
    [*map(picture, ["WEBP", "GIF", "BMP", "TIFF", "AVIF"]), picture("JPEG", mode="CMYK"), HEIC],
    ids=lambda data: "",
)
def test_other_kinds_are_converted(data):
    image = Image.open(io.BytesIO(sent(data)))
    assert (image.format in ("PNG", "JPEG"), image.mode) == (True, "RGB")


def test_further_frames_are_named():
    data = picture("GIF", save_all=True, append_images=[Image.new("RGB", (40, 20), "red")])
    assert "first frame" in worded(read_document(data, "a", pictures=True).left_out[0].phrase)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (picture("PNG")[:-40], "is damaged"),
        (picture("JPEG")[:-10], "is damaged"),
        (HEIC[:-20], "is damaged"),
        (b"GIF89a\xff\xff\xff\xff" + picture("GIF")[10:], "120 megapixels"),
    ],
    ids=lambda value: "",
)
def test_a_bad_picture_is_refused(data, cause):
    with pytest.raises(Unreadable) as raised:
        sent(data)
    assert cause in worded(raised.value)
