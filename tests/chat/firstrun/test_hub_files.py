import pytest

from chat.firstrun.hub_files import gguf_files

HELPERS = ["mtp-m-Q4_K_M", "eagle3-m-Q4_K_M", "dflash-m-Q8_0", "dspark-m", "imatrix_x", "m.imatrix"]


@pytest.mark.parametrize(
    ("names", "variant", "taken"),
    [
        ([*HELPERS, "m-Q4_K_M"], "", ["m-Q4_K_M"]),
        ([*HELPERS, "m-MXFP4"], "", ["m-MXFP4"]),
        ([*HELPERS, "m-Q8_0"], "q8_0", ["m-Q8_0"]),
        (HELPERS, "", []),
        (["m-draft-Q4_K_M", "m-Q8_0"], "", ["m-Q8_0"]),
        (["imatrix", "m-MTP-Q4_K_M", "m-MTP-Q8_0"], "", ["m-MTP-Q4_K_M"]),
        (["m.imatrix", "m-Q4_K_M-imatrix"], "", ["m-Q4_K_M-imatrix"]),
        (["m-Q4_K_M", "m-MTP-Q4_K_M"], "mtp", ["m-MTP-Q4_K_M"]),
        (["mmproj-BF16", "mmproj-F16", "m-Q4_0"], "", ["m-Q4_0", "mmproj-F16"]),
        (["mmproj-Q8_0", "m-Q8_0-00001-of-00002"], "", []),
    ],
)
def test_the_model_is_told_from_its_helpers(names, variant, taken):
    listed = {f"{name}.gguf": size for size, name in enumerate(names)}
    assert list(gguf_files(listed, variant, with_projector=True)) == [f"{n}.gguf" for n in taken]
