"""A page that carries its own checksum, so that it needs no record beside it."""

from pathlib import Path

from mvtensor.io.results.checksums import BLANK, is_sealed, sealed

_SEAL, _END, _TITLE = b"<!-- sha256 ", b"</html>", " · mvtensor</title>".encode()


def write_page(path: Path, page: bytes) -> None:
    seal = b"%s%s -->\n" % (_SEAL, BLANK.encode())
    path.write_bytes(sealed((seal + _END).join(page.rsplit(_END, 1))))


def is_unchanged_page(path: Path) -> bool:
    """Versions up to 0.2.0 wrote no checksum, so their pages are known by the title alone."""
    with path.open("rb") as file:
        if _TITLE not in file.read(2**12):
            return False
    page = path.read_bytes()
    return is_sealed(page) if _SEAL in page else page.rstrip().endswith(_END)
