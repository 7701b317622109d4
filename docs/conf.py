"""Settings of the site that `make docs` builds. It must work from a folder, with no network."""

import sys
from pathlib import Path

import mvtensor

sys.path.append(str(Path(__file__).parent / "_ext"))

project = html_title = "mvtensor"
release = mvtensor.__version__
copyright = "2026, the mvtensor developers"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
extensions += ["mathml", "reference_pages"]
exclude_patterns = ["_*"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
smartquotes = False  # It would turn the two hyphens of a flag into a dash.
highlight_language = "text"

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"  # The docstrings give the types, with the shapes.
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "pydata_sphinx_theme"
html_math_renderer = "mathml"
templates_path = ["_templates"]
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_sidebars = {"**": ["all-pages"]}
html_copy_source = False
html_show_search_summary = False  # A browser does not let a local page fetch another.
html_theme_options = {
    "navbar_center": [],
    "secondary_sidebar_items": ["page-toc"],
    "footer_start": ["copyright"],
    "footer_end": [],
}


def list_other_pages(app, name, source):
    """A page that `index.md` does not file under a heading goes at the end of the contents."""
    if name == "index":
        folder, filed = Path(app.srcdir), {"index", *source[0].splitlines()}
        pages = {
            page.relative_to(folder).with_suffix("").as_posix() for page in folder.rglob("*.md")
        }
        if others := sorted(pages - filed):
            source[0] += "\n".join(["\n```{toctree}", ":caption: More", ":hidden:", *others, "```"])


def setup(app):
    app.connect("source-read", list_other_pages)
