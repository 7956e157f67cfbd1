"""Pictures of a model. Importing this loads Matplotlib.

A *map* shows the model's exact decisions in a *slice*: two features or formulas vary along the axes, and the others
are fixed. `slice_search` looks for slices that hold for many real rows, and a map draws only the rows for which its
slice holds. `gallery` says which maps a picture has, `views` what is on each, and `canvas` and `sheets` how it looks.
"""

from verishape.maps.context import MapContext
from verishape.maps.gallery import checked_axes, coverage_panels, model_panels, plot_model
from verishape.maps.sheets import Panel, picture_format, png, save_figure, sheet

__all__ = [
    "MapContext",
    "Panel",
    "checked_axes",
    "coverage_panels",
    "model_panels",
    "picture_format",
    "plot_model",
    "png",
    "save_figure",
    "sheet",
]
