"""`incidence denoise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from incidence.cli.data import Decimal, Index, Threads, Variable, read_beside
from incidence.cli.options import Header, Json, Seed
from incidence.cli.output import print_json, progress
from incidence.errors import InputError
from incidence.text import titled


def command(
    image: Annotated[
        str,
        typer.Argument(
            metavar="IMAGE", help="An image, an array as for `learn`, or - for standard input."
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="By default NAME-denoised, beside the image."
        ),
    ] = None,
    sigma: Annotated[
        float | None,
        typer.Option(min=0, help="The noise's deviation in pixel values; by default estimated."),
    ] = None,
    atoms: Annotated[int, typer.Option("--atoms", "-n", min=1, help="The number of atoms.")] = 256,
    patch_size: Annotated[int, typer.Option(min=2, help="The side of a patch.")] = 8,
    iterations: Annotated[
        int, typer.Option(min=0, help="Of K-SVD; with 0 the cosine dictionary is used as it is.")
    ] = 15,
    reference: Annotated[
        str | None, typer.Option(metavar="FILE", help="The clean image, to report the PSNR.")
    ] = None,
    peak: Annotated[
        float | None, typer.Option(help="White, for the PSNR; by default from the reference.")
    ] = None,
    variable: Variable = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    threads: Threads = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Remove white noise from an image, with a dictionary learned from its own patches."""
    from incidence.formats.matrices import SUFFIXES as ARRAY_SUFFIXES
    from incidence.formats.matrices import suffix
    from incidence.formats.pictures import check_picture_output, read_picture, write_picture
    from incidence.sparse import denoise, noise_level, psnr
    from incidence.sparse.images import peak_of

    if peak is not None and reference is None:
        raise InputError("--peak is for the PSNR, which needs --reference")
    layout: dict[str, Any] = {"header": header, "index": index, "decimal": decimal}
    picture = read_picture(image, variable=variable, **layout)
    pixels = picture.pixels
    output = output or _beside(image)
    check_picture_output(output, picture, image, reference or image)
    clean = None if reference is None else read_beside(read_picture, reference, layout)
    quality = {}
    if clean is not None:
        before = psnr(clean.pixels, pixels, peak)
        peak = peak_of(clean.pixels) if peak is None else peak
        quality = {"peak": peak, "psnr_before": before}
    level = noise_level(pixels) if sigma is None else sigma
    if not json:
        read = f"{' × '.join(map(str, pixels.shape))} values of type {pixels.dtype}"
        noise = f"σ = {level:.4g}{', estimated' if sigma is None else ''}"
        print(titled(("Read", read), ("Noise", noise)), flush=True)
    with progress("Denoising") as update:
        result = denoise(
            pixels,
            level,
            patch_size=patch_size,
            n_atoms=atoms,
            iterations=iterations,
            seed=seed,
            threads=threads,
            progress=update,
        )
    write_picture(output, result, picture)
    if clean is not None:
        # An image file is rounded, clipped and perhaps compressed.
        if suffix(output) not in ARRAY_SUFFIXES:
            saved = read_picture(output).pixels
            # WebP stores grey as three equal colours.
            result = saved[:, :, 0] if saved.ndim > pixels.ndim else saved
        quality["psnr_after"] = psnr(clean.pixels, result, peak)
    if json:
        record = {"shape": pixels.shape, "sigma": level, "sigma_estimated": sigma is None}
        print_json(record | quality | {"output": output})
    else:
        change = "{psnr_before:.2f} dB before, {psnr_after:.2f} dB after, for a peak of {peak:g}"
        print(titled(("PSNR", change.format(**quality) if quality else None), ("Saved", output)))


def _beside(image: str) -> str:
    from incidence.formats.matrices import split_variable
    from incidence.formats.pictures import SUFFIXES

    if image == "-":
        raise InputError("name the result with -o")
    source = Path(split_variable(image)[0])
    kind = source.suffix if source.suffix.lower() in SUFFIXES else ".png"
    target = source.with_name(f"{source.stem}-denoised{kind}")
    if target.exists():
        raise InputError(f"{target} exists; to replace it, name it with -o")
    return str(target)
