"""ReadMediaFile: show the model an image or a video."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from wirecode.config.schema import Image
from wirecode.core.actions import Action
from wirecode.tools import media, paths
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = (
    "Look at an image or a video. Large images are scaled down; "
    "for detail pass a region, in the original's pixels."
)

FULL = Image(max_edge_px=8000, read_byte_budget=3_750_000)  # 5 MB once it is base64


class Region(Struct):
    x: Annotated[int, Meta(ge=0)]
    y: Annotated[int, Meta(ge=0)]
    width: Annotated[int, Meta(ge=1)]
    height: Annotated[int, Meta(ge=1)]


class Args(Struct):
    path: str
    region: Region | None = None
    full_resolution: bool = False


async def resolve(args: Args, context: Context) -> Action:
    path = await paths.locate(context, args.path)
    return Action(subject=path, reads=(path,))


async def run(args: Args, context: Context) -> Output:
    path = await paths.locate(context, args.path)
    host = context.host_of(path)
    stat = await host.stat(path)
    if stat is None:
        raise ToolError(await paths.missing(context, args.path))
    if stat.size > media.MAX_BYTES:
        raise ToolError(f"{args.path} is over {media.MAX_BYTES >> 20} MiB.")
    data = await host.read(path)
    mime = media.video_type(data)
    kind = "video" if mime else "image"
    model = context.state.model
    if not model or f"{kind}_in" not in model.capabilities:
        raise ToolError(f"This model cannot see {kind}s: its capabilities lack {kind}_in.")
    if mime:
        about = f"{len(data):,} bytes"
    else:
        limits = FULL if args.full_resolution else context.config.image
        data, mime, about = await asyncio.to_thread(_picture, data, args.region, limits)
    return Output(f"{args.path}: {kind}, {about}.", media=(await context.store(data, mime),))


def _picture(data: bytes, region: Region | None, limits: Image) -> tuple[bytes, str, str]:
    image = media.open_image(data)
    about = f"{image.width}x{image.height}"
    if region:
        right = min(region.x + region.width, image.width)
        bottom = min(region.y + region.height, image.height)
        if right <= region.x or bottom <= region.y:
            raise ToolError(f"The region lies outside the image, which is {about}.")
        image = image.crop((region.x, region.y, right, bottom))
        about += f", cropped to {image.width}x{image.height} at ({region.x}, {region.y})"
    data, mime, size = media.shrink(image, limits, data)
    return data, mime, about if size == image.size else f"{about}, shown at {size[0]}x{size[1]}"
