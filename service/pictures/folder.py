"""Finding the pictures of a folder, and reading them as a person sees them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crowdtally.service import limits
from crowdtally.service.errors import InputError


class UnreadablePictureError(Exception):
    """One file cannot be used. The message says why."""


def list_files(folder: Path) -> list[Path]:
    """Return the files at any depth, relative to the folder and in order. Hidden ones are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.parts))


def annotation_id(relative: Path) -> str:
    name = relative.as_posix()
    if len(name) > limits.ID_LENGTH:
        raise UnreadablePictureError(f"its path is longer than {limits.ID_LENGTH} characters")
    if name.encode(errors="replace").decode() != name:
        raise UnreadablePictureError("its name is not UTF-8")
    return name


def read_picture(path: Path) -> Image.Image:
    """Return the picture upright and in 8-bit RGB, on white where it is transparent."""
    if not path.is_file():
        raise UnreadablePictureError("it is not a file")
    try:
        with Image.open(path) as opened:
            picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith(("I", "F")):  # converting would clip 16-bit grey to white
            levels = np.asarray(picture, dtype=np.float32)
            picture = Image.fromarray((levels.clip(min=0) * (255 / (levels.max() or 1))).astype(np.uint8))
        white = Image.new("RGBA", picture.size, "white")
        return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    except Image.UnidentifiedImageError:
        raise UnreadablePictureError("it is not a picture in a format that Pillow reads") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadablePictureError(str(error)) from None
