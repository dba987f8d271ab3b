import random
from io import BytesIO

import pytest
from PIL import Image

from wirecode.config import schema
from wirecode.llm.model import Model
from wirecode.tools import media
from wirecode.tools.base import ToolError

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(20)


def saved(image, kind="PNG", **options):
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def can_see(call, *capabilities):
    model = Model("m", "openai", "m", "", 1000, capabilities=capabilities)
    call.state.setup.model = model


def shown(call):
    return Image.open(BytesIO(call.blobs[call.output.media[0].blob]))


def test_what_fits_is_left_alone():
    data = saved(Image.new("RGB", (10, 10)), "JPEG")
    assert media.fit(data, schema.Image()) == (data, "image/jpeg")
    assert media.fit(VIDEO, schema.Image()) == (VIDEO, "video/mp4")


def test_a_noisy_image_is_brought_within_the_byte_budget():
    noise = Image.frombytes("RGB", (600, 300), random.Random(0).randbytes(600 * 300 * 3))
    data, mime = media.fit(saved(noise, "BMP"), schema.Image(500, 20_000))
    width, height = Image.open(BytesIO(data)).size
    assert len(data) <= 20_000 and mime == "image/jpeg" and abs(width - 2 * height) <= 2


def test_a_photo_is_turned_the_right_way_up():
    exif = Image.Exif()
    exif[media.ORIENTATION] = 6
    data, _ = media.fit(saved(Image.new("RGB", (20, 10)), "JPEG", exif=exif), schema.Image())
    assert Image.open(BytesIO(data)).size == (10, 20)


def test_a_png_with_a_bad_checksum_on_its_colour_profile_is_mended():
    data = saved(Image.new("RGB", (10, 10), "red"), icc_profile=b"profile")
    mended, mime = media.fit(data.replace(b"ICC Profile", b"ICC profile"), schema.Image())
    assert (mime, Image.open(BytesIO(mended)).getpixel((0, 0))) == ("image/png", (255, 0, 0))


def test_anything_else_is_refused(monkeypatch):
    data = saved(Image.linear_gradient("L"))
    with pytest.raises(ToolError, match="neither a video nor an image"):
        media.fit(b"export const x = 1", schema.Image())
    with pytest.raises(ToolError, match="damaged"):
        media.fit(data[:100], schema.Image())
    monkeypatch.setattr(media, "MAX_PIXELS", 1000)
    with pytest.raises(ToolError, match="more than 1,000 pixels"):
        media.fit(data, schema.Image())


async def test_an_image_is_scaled_cropped_or_whole_whatever_its_name(call, work):
    can_see(call, "image_in")
    image = Image.new("RGB", (4000, 100), "blue")
    image.putpixel((3990, 50), (255, 0, 0))
    (work / "a.jpg").write_bytes(saved(image))
    text = await call("ReadMediaFile", path="a.jpg")
    assert text == "a.jpg: image, 4000x100, shown at 2000x50."
    assert (call.output.media[0].mime, shown(call).size) == ("image/png", (2000, 50))
    await call("ReadMediaFile", path="a.jpg", full_resolution=True)
    assert shown(call).size == (4000, 100)
    region = {"x": 3990, "y": 50, "width": 20, "height": 20}
    await call("ReadMediaFile", path="a.jpg", region=region)
    assert (shown(call).size, shown(call).getpixel((0, 0))) == ((10, 20), (255, 0, 0))
    with pytest.raises(ToolError, match="outside the image, which is 4000x100"):
        await call("ReadMediaFile", path="a.jpg", region=region | {"y": 100})


async def test_a_video_needs_a_model_that_can_see_it(call, work):
    (work / "a").write_bytes(VIDEO)
    can_see(call, "image_in")
    with pytest.raises(ToolError, match="video_in"):
        await call("ReadMediaFile", path="a")
    can_see(call, "video_in")
    await call("ReadMediaFile", path="a")
    assert call.output.media[0].mime == "video/mp4"
