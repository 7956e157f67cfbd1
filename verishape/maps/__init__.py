"""Pictures of a model on two features at a time. Importing this loads Matplotlib."""

from verishape.maps.canvas import Canvas
from verishape.maps.gallery import coverage_panels, model_panels, plot_model
from verishape.maps.plane import Plane
from verishape.maps.sheets import Panel, png, save_figure, sheet

__all__ = ["Canvas", "Panel", "Plane", "coverage_panels", "model_panels", "plot_model", "png", "save_figure", "sheet"]
