"""An image model from Hugging Face or from a folder."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from crowdtally.service.errors import InputError


class Embedder:
    """Turns pictures into unit vectors. Code that comes with a model is never run."""

    def __init__(self, model: str, device: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._prepare = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
            self._network, loading = transformers.AutoModel.from_pretrained(
                model, trust_remote_code=False, output_loading_info=True
            )
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"cannot load {model} as an image model: {_first_line(error)}") from None
        try:
            self._network.to(device=device, dtype=torch.float32).eval()
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"cannot use the device {device}: {_first_line(error)}") from None
        self._device = device
        # A classifier's checkpoint has no weights for the pooling layer, which is then random.
        self._pooler_is_trained = not any(key.startswith("pooler") for key in loading["missing_keys"])

    def embed(self, pictures: Sequence[Image.Image]) -> NDArray[np.float32]:
        """Return (pictures, dimensions): the model's pooled output, or else its class token."""
        pixels = self._prepare(images=list(pictures), return_tensors="pt")["pixel_values"].to(self._device)
        with torch.inference_mode():
            output = getattr(self._network, "get_image_features", self._network)(pixel_values=pixels)
        if not torch.is_tensor(output):
            pooled = getattr(output, "pooler_output", None) if self._pooler_is_trained else None
            output = output.last_hidden_state[:, 0] if pooled is None else pooled
        vectors: NDArray[np.float32] = torch.nn.functional.normalize(output.flatten(1)).cpu().numpy()
        return vectors


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
