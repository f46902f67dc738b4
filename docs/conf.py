"""Sphinx settings. The build runs every vignette and needs no network."""

from sphinx_gallery.sorting import ExplicitOrder

import plsmodels

project = "plsmodels"
author = "The plsmodels developers"
release = plsmodels.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "matplotlib.sphinxext.plot_directive",
    "sphinx_gallery.gen_gallery",
]
default_role = "py:obj"

html_theme = "furo"
html_title = f"plsmodels {release}"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]

# The docstrings say what each argument takes; most annotations are just Any.
autodoc_typehints = "none"
add_module_names = False
napoleon_google_docstring = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

plot_formats = [("png", 100)]
plot_html_show_formats = False
plot_html_show_source_link = False

sphinx_gallery_conf = {
    "examples_dirs": "../vignettes",
    "gallery_dirs": "vignettes",
    "filename_pattern": r"\.py$",
    "ignore_pattern": r"(paper_protocol|nguyen_rocke_tables)\.py$",
    "within_subsection_order": ExplicitOrder(
        [
            "nir_calibration.py",
            "tumour_classification.py",
            "survival_signature.py",
            "generalised_pls.py",
            "transcription_factors.py",
            "published_tables.py",
        ]
    ),
    # The output depends on the package, not only on the script.
    "run_stale_examples": True,
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
}
