"""Pictures of a model on two features at a time. Importing this loads Matplotlib."""

from verishape.explore.maps.canvas import Canvas
from verishape.explore.maps.gallery import coverage_panels, model_panels, plot_model
from verishape.explore.maps.plane import Plane
from verishape.explore.maps.sheets import Panel, png, save_figure, sheet

__all__ = ["Canvas", "Panel", "Plane", "coverage_panels", "model_panels", "plot_model", "png", "save_figure", "sheet"]
