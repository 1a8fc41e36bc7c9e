"""The Lanes view, simulated or measured."""

from lanescope.gui.lane_common.measured_lines import MeasuredLines
from lanescope.gui.lane_common.two_faces import TwoFaces
from lanescope.gui.lanes.view import LanesView


class LanesFaces(TwoFaces, LanesView):
    make_measured = MeasuredLines
