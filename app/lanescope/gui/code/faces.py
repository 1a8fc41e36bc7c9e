"""The Code view. Its gutter has the measured shares; until a replay, they stand by themselves."""

from lanescope.gui.code.view import CodeView
from lanescope.gui.lane_common.measured_lines import MeasuredLines
from lanescope.gui.lane_common.two_faces import TwoFaces


class MeasuredCode(MeasuredLines):
    shows_lanes = False


class CodeFaces(TwoFaces, CodeView):
    make_measured = MeasuredCode

    @property
    def offers_measured(self) -> bool:
        return self.context.cursor.dispatch is None and super().offers_measured
