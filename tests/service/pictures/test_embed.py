"""The tests marked `embed` need the optional extra, and download facebook/dinov2-small."""

import json
import sys

import numpy as np
import pytest

from crowdtally.service.commands.embed import Pictured, embed
from crowdtally.service.errors import InputError

EXIF_ORIENTATION = 274


def coat(seed, shift=0):
    """A blotched coat, seen through a window that `shift` moves."""
    from PIL import Image

    blotches = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4 + 5 * seed,) * 2, dtype=np.uint8))
    pattern = blotches.resize((260, 260), Image.Resampling.BICUBIC).point(lambda level: 255 * (level > 128))
    return pattern.crop((shift, shift, shift + 240, shift + 200))


@pytest.fixture
def run(capfd):
    def run(*arguments, **options):
        embed(*arguments, **options)
        sys.stdout.flush()
        out, errors = capfd.readouterr()
        return {event[event["type"]]: event for event in map(json.loads, out.splitlines())}, errors

    return run


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"torch.*pip install 'crowdtally\[embed\]'"):
        embed(tmp_path)


@pytest.mark.embed
def test_pictures_of_one_coat_are_each_others_nearest(tmp_path, run):
    for seed in range(5):
        (tmp_path / f"cow {seed}").mkdir()
        coat(seed).save(tmp_path / f"cow {seed}" / "a.JPG")
        coat(seed, shift=12).save(tmp_path / f"cow {seed}" / "b.png")
    events, _ = run(tmp_path, image_base="https://pictures.example/herd/")
    assert events["cow 0/a.JPG"]["image"] == "https://pictures.example/herd/cow%200/a.JPG"
    vectors = np.array([event["embedding"] for event in events.values()])
    assert vectors.shape == (10, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    assert (vectors @ vectors.T - np.eye(10)).argmax(axis=1).tolist() == [row ^ 1 for row in range(10)]


@pytest.mark.embed
def test_a_picture_reads_the_same_however_it_was_saved_and_other_files_are_named(tmp_path, run):
    from PIL import Image, ImageOps

    plain = coat(1)
    plain.save(tmp_path / "plain.png")
    sideways = Image.Exif()
    sideways[EXIF_ORIENTATION] = 6
    plain.rotate(90, expand=True).save(tmp_path / "phone.png", exif=sideways)
    Image.fromarray(np.asarray(plain).astype(np.uint16) * 200 + 100).save(tmp_path / "deep.tiff")
    Image.merge("LA", [Image.new("L", plain.size), ImageOps.invert(plain)]).save(tmp_path / "cut out.png")
    (tmp_path / "notes.txt").write_text("seen at the river")
    (tmp_path / "torn.png").write_bytes((tmp_path / "plain.png").read_bytes()[:300])
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    events, errors = run(tmp_path)
    assert sorted(events) == ["cut out.png", "deep.tiff", "phone.png", "plain.png"]
    assert all(np.dot(event["embedding"], events["plain.png"]["embedding"]) > 0.999 for event in events.values())
    assert "skipped 'notes.txt'" in errors
    assert "skipped 'torn.png'" in errors
    assert "DS_Store" not in errors


@pytest.mark.embed
def test_a_classifier_in_a_folder_gives_the_same_embedding_every_time(tmp_path, run):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.ViTForImageClassification(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "model")
    transformers.ViTImageProcessor().save_pretrained(tmp_path / "model")
    (tmp_path / "herd").mkdir()
    coat(0).save(tmp_path / "herd" / "a.png")
    first, second = (run(tmp_path / "herd", model=str(tmp_path / "model"))[0] for _ in range(2))
    assert first == second
    assert len(first["a.png"]["embedding"]) == 16
    items, _ = run(tmp_path / "herd", model=str(tmp_path / "model"), kind=Pictured.ITEMS)
    assert items == {"a.png": {"type": "item", "item": "a.png", "embedding": first["a.png"]["embedding"]}}


@pytest.mark.embed
def test_a_wrong_folder_model_or_device_is_named(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        embed(tmp_path / "nowhere")
    with pytest.raises(InputError, match="has no picture"):
        embed(tmp_path)
    coat(0).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"cannot load .* as an image model"):
        embed(tmp_path, model=str(tmp_path))
    with pytest.raises(InputError, match="cannot use the device abacus"):
        embed(tmp_path, device="abacus")
