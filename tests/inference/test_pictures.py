import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage import feature

import napari_vangan as vg
from napari_vangan import inference, io, synth
from napari_vangan.inference import pictures
from napari_vangan.inference.pictures import tensors
from napari_vangan.models import catalog, storage
from napari_vangan.pipeline import words
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.settings import PictureAcquisition, Settings
from napari_vangan.study import run_study


@pytest.fixture(scope="module")
def projection():
    sample = synth.sample("pact", (32, 256, 256), 2, fraction=0.02, diameter=(3, 12))
    picture = sample.scan.max(0)
    return (picture - picture.min()) / np.ptp(picture), sample.mask.any(0)


def fundus(picture):
    """Dark vessels on an orange disc in a black surround."""
    radius = np.hypot(*(np.indices(picture.shape) - 127.5))
    colours = np.stack([220 - 30 * picture, 120 - 70 * picture, 40 - 10 * picture], -1)
    return (colours * (radius < 120)[..., None]).astype(np.uint8), radius


def test_the_tensor_field_agrees_with_one_built_on_scikit_image(projection):
    picture = ndimage.gaussian_filter(projection[0].astype(float), 1)
    rank = picture.ravel().argsort().argsort().reshape(picture.shape) / picture.size
    sigmas, scores, pairs = (2, 3.2, 5), [], []
    for sigma in sigmas:
        yy, xy, xx = feature.hessian_matrix(picture, sigma, "reflect", use_gaussian_derivatives=True)
        values, vectors = np.linalg.eigh(
            sigma**2 * np.moveaxis(np.array([[yy, xy], [xy, xx]]), (0, 1), (2, 3))
        )
        order = np.abs(values).argsort(-1)
        small, large = np.moveaxis(np.take_along_axis(values, order, -1), -1, 0)
        scores.append(np.exp(-2 * (small / large) ** 2) * -np.expm1(-2 * (small**2 + large**2)) * (large < 0))
        share = small**2 / (small**2 + large**2)
        first, second = np.moveaxis(np.take_along_axis(vectors, order[..., None, :], -1), (3, 2), (0, 1))
        pairs.append([rank * np.exp(-share / 2) * first, (1 - rank) * np.exp(-(1 - share) / 2) * second])
    wanted = np.take_along_axis(np.array(pairs), np.argmax(scores, 0)[None, None, None], 0)[0]
    inputs = (torch.tensor(layer, dtype=torch.float32)[None, None] for layer in (picture, rank))
    found = tensors.tensor_field(*inputs, sigmas)[0].numpy().reshape(wanted.shape)
    error = np.minimum(np.abs(found - wanted).max(1), np.abs(found + wanted).max(1))  # a sign is arbitrary
    assert np.mean(error[:, 24:-24, 24:-24] < 0.02) > 0.98
    assert (found[0, 1] >= -1e-6).all()


def test_a_picture_selects_vesselmorph(projection):
    picture, truth = projection
    assert f1(vg.segment(picture) > 0.5, truth) > 0.85


def test_the_contrast_is_told_from_the_content(projection):
    picture, settings = projection[0], Settings(model="vesselmorph")
    red_and_green = np.stack([picture, picture**2, 0 * picture], -1)
    for bright in (picture, np.dstack([picture] * 3), red_and_green):
        assert inference.identify(bright, settings).vessels == "bright"
    for dark in (1 - picture, fundus(picture)[0]):
        assert inference.identify(dark, settings).vessels == "dark"


def test_a_finer_grid_gets_a_coarser_working_scale(projection):
    picture, truth = projection
    found = vg.analyze(ndimage.zoom(picture, 4, order=1))
    assert 1.5 < found.acquisition.scale < 4
    assert f1(found.mask[2::4, 2::4], truth) > 0.85


def test_what_was_found_is_recorded_and_can_be_overridden(projection, tmp_path):
    result = vg.analyze(1 - projection[0], 10)
    assert result.acquisition.vessels == "dark"
    assert "dark vessels" in words.acquisition(result)
    loaded = vg.load(result.save(tmp_path))
    assert (loaded.acquisition, loaded.settings) == (result.acquisition, result.settings)
    given = vg.analyze(1 - projection[0], 10, scale=3)
    assert given.acquisition == PictureAcquisition("dark", 3)
    assert f1(given.mask, result.mask) < 0.97


@pytest.mark.parametrize("surround", [(0, 0, 0), (25, 50, 35), (255, 255, 255)])
def test_glare_and_any_surround_leave_the_view_and_the_vessels(projection, surround):
    photograph, radius = fundus(projection[0])
    glare = 90 * np.exp(-np.abs(120 - radius) / 3)[..., None]
    photograph = np.where(radius[..., None] < 120, photograph + glare, surround).clip(0, 255).astype(np.uint8)
    photograph[:7] = photograph[-7:] = 0
    assert f1(pictures.field_of_view(photograph), radius < 120) > 0.985
    assert f1(vg.segment(photograph, model="vesselmorph") > 0.5, projection[1] & (radius < 120)) > 0.8


def test_a_black_background_is_no_surround(projection):
    picture, truth = projection
    for each in (picture, np.where(truth, picture, 0), np.pad(np.where(truth, picture, 0), 60), 1 - picture):
        assert pictures.field_of_view(each).all()


def test_inverting_or_saving_as_colour_changes_nothing(projection):
    picture = projection[0]
    first = vg.segment(picture) > 0.5
    assert f1(vg.segment(5 - 3 * picture) > 0.5, first) > 0.99
    assert f1(vg.segment(np.dstack([picture] * 3), model="vesselmorph") > 0.5, first) > 0.99
    assert f1(vg.segment(picture, vessels="dark") > 0.5, first) < 0.3


def test_the_rim_of_the_field_of_view_is_not_vessel(projection):
    photograph, radius = fundus(projection[0])
    mask = vg.segment(photograph, model="vesselmorph") > 0.5
    assert not mask[radius >= 120].any()
    assert (mask & ~projection[1])[(radius > 110) & (radius < 120)].mean() < 0.05
    assert f1(mask[radius < 110], projection[1][radius < 110]) > 0.8


@pytest.mark.parametrize(
    "thing",
    [
        "pool",
        pytest.param(
            "hair", marks=pytest.mark.xfail(strict=True, reason="much of it passes for a thin vessel")
        ),
    ],
)
def test_other_bright_things_are_not_vessel(thing):
    sample = synth.sample("pact", (32, 256, 256), 5, fraction=0.012, diameter=(3, 9))
    truth, (y, x) = sample.mask.any(0), np.indices((256, 256))
    pool, hair = np.hypot(y - 70, (x - 180) / 1.3) < 20, np.abs(y - 120 - 0.4 * x) < 1.2
    picture = ndimage.gaussian_filter(np.max([0.7 * truth, pool, hair], 0), 0.8)
    picture += np.random.default_rng(0).rayleigh(0.03, picture.shape)
    mask, clear = vg.segment(picture) > 0.5, ~ndimage.binary_dilation(truth, iterations=2)
    assert mask[{"pool": pool, "hair": hair}[thing] & clear].mean() < 0.1
    assert f1(mask & ~pool, truth & ~pool) > 0.85


@pytest.mark.parametrize("radius", [1.5, 2.5, 4])
def test_a_straight_tube_alone_is_no_hair(radius):
    y, x = np.indices((160, 220))
    tube = np.abs(y - 130 + 0.5 * x) < radius
    picture = ndimage.gaussian_filter(1.0 * tube, 0.8) + np.random.default_rng(1).normal(0, 0.05, tube.shape)
    assert f1(vg.segment(picture) > 0.5, tube) > 0.75


def test_a_model_of_the_first_release_sees_no_surround(projection, tmp_path):
    config, tensors = storage.load(catalog.resolve("vesselmorph", 2))
    del config["sees_surround"]
    storage.save(tmp_path / "old.safetensors", config, tensors)
    photograph, radius = fundus(projection[0])
    mask = vg.segment(io.Scan(photograph, "YXS"), model=tmp_path / "old.safetensors") > 0.5
    assert f1(mask, projection[1] & (radius < 120)) > 0.8
    picture = pictures.prepare(photograph)
    assert np.abs(picture.inputs(surround=False)[0, :8, :8]).max() < 0.5 < picture.inputs()[0, :8, :8].min()


def test_a_study_gives_its_pictures_one_contrast_and_flags_the_odd_one(projection, tmp_path):
    picture = projection[0][:128, :128]
    (tmp_path / "scans").mkdir()
    for name, each in {"left": picture, "right": picture.T, "odd": 1 - picture}.items():
        io.write_tiff(tmp_path / "scans" / f"{name}.tif", each.astype(np.float32), (10, 10))
    run_study(tmp_path / "scans", tmp_path / "out")
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Pictures were taken to have bright vessels" in report
    assert "looks like dark" in report


def test_tiled_and_untiled_pictures_agree(projection):
    picture = np.tile(projection[0], (1, 2))
    assert f1(vg.segment(picture, tile_voxels=80_000) > 0.5, vg.segment(picture) > 0.5) >= 0.995


@pytest.mark.parametrize("shape", [(1, 1), (2, 90), (37, 19)])
def test_any_shape_works(projection, shape):
    assert vg.segment(projection[0][: shape[0], : shape[1]]).shape == shape


def test_latent_images_show_the_vessels(projection):
    picture, truth = projection
    layers = finish(pictures.latents(picture))
    assert layers.pop("tensor field").shape == (*picture.shape, 3)
    for latent in layers.values():
        assert latent[truth].mean() > latent[~truth].mean() + 0.2
