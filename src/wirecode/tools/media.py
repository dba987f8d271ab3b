"""Images and videos in a form that models accept. Pillow is slow, so call this off the loop."""

from __future__ import annotations

from binascii import crc32
from io import BytesIO
from typing import TYPE_CHECKING

from wirecode.config import schema
from wirecode.tools.base import ToolError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 100 * 2**20
MAX_PIXELS = 80_000_000
ACCEPTED = ("PNG", "JPEG", "WEBP", "GIF")  # Pillow's names for what providers take
CONVERTED = ("BMP", "TIFF", "ICO", "AVIF")
STILL_BRANDS = (b"avif", b"avis", b"heic", b"heix", b"mif1", b"msf1", b"M4A ")
ORIENTATION = 0x0112  # EXIF


def video_type(data: bytes) -> str | None:
    if data[4:8] == b"ftyp" and data[8:12] not in STILL_BRANDS:
        return "video/quicktime" if data[8:12] == b"qt  " else "video/mp4"
    if data[:4] == b"\x1a\x45\xdf\xa3":
        return "video/webm" if b"webm" in data[:64] else "video/x-matroska"
    return "video/x-msvideo" if (data[:4], data[8:12]) == (b"RIFF", b"AVI ") else None


def fit(data: bytes, config: schema.Image) -> tuple[bytes, str]:
    """An image scaled to the limits, or a video as it is, and the MIME type of the result."""
    if len(data) > MAX_BYTES:
        raise ToolError(f"Images and videos may have at most {MAX_BYTES >> 20} MiB.")
    if mime := video_type(data):
        return data, mime
    return shrink(open_image(data), config, data)[:2]


def open_image(data: bytes) -> Image:
    """A decoded image, the right way up. It has a `format` only if `data` can stand for it."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        sound = _without_bad_notes(data)
        image = Image.open(BytesIO(sound), formats=ACCEPTED + CONVERTED)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        turned = image.getexif().get(ORIENTATION, 1) != 1
        if turned or sound != data or getattr(image, "is_animated", False):
            return ImageOps.exif_transpose(image)
        return image
    except UnidentifiedImageError:
        kinds = ", ".join(ACCEPTED + CONVERTED)
        raise ToolError(f"The content is neither a video nor an image ({kinds}).") from None
    except Image.DecompressionBombError:
        raise ToolError(f"The image has more than {MAX_PIXELS:,} pixels.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ToolError(f"The image is damaged: {error}") from None


def _without_bad_notes(data: bytes) -> bytes:
    """Viewers skip a PNG's optional chunks when their checksum is wrong; Pillow gives up."""
    kept = bytearray(data[:8])
    at = 8
    while data.startswith(b"\x89PNG") and (name := data[at + 4 : at + 8]) not in (b"IDAT", b""):
        chunk = data[at : at + 12 + int.from_bytes(data[at : at + 4])]
        if not name[:1].islower() or crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept += chunk
        at += len(chunk)
    return bytes(kept) + data[at:]


def shrink(image: Image, config: schema.Image, data: bytes) -> tuple[bytes, str, tuple[int, int]]:
    """Bytes, MIME type and size of `image` within the limits: its own `data` if that fits."""
    from PIL import Image

    edge = min(max(image.size), config.max_edge_px)
    fits = edge == max(image.size) and len(data) <= config.read_byte_budget
    if fits and image.format in ACCEPTED:
        return data, f"image/{image.format.lower()}", image.size
    # Providers differ in what they put behind transparency, and JPEG has none.
    flat = Image.new("RGB", image.size, "white")
    layer = image.convert("RGBA")
    flat.paste(layer, mask=layer)
    while True:
        flat.thumbnail((edge, edge), Image.Resampling.LANCZOS)
        for kind in ("PNG", "JPEG"):  # PNG keeps a screenshot's text sharp
            flat.save(buffer := BytesIO(), kind, quality=80)
            if buffer.tell() <= config.read_byte_budget or edge <= 16:
                return buffer.getvalue(), f"image/{kind.lower()}", flat.size
        edge = edge * 3 // 4
