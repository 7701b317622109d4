"""Turn formulas into MathML as the site is built. Sphinx's own way loads a script from a CDN."""

from docutils import nodes
from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.util import logging


def write_formula(translator, node):
    is_block = isinstance(node, nodes.math_block)
    try:
        markup = tex2mathml(node.astext(), as_block=is_block)
    except MathError as error:
        logging.getLogger(__name__).warning("Cannot draw a formula: %s", error, location=node)
    else:
        translator.body.append(f'<div class="math">{markup}</div>' if is_block else markup)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
