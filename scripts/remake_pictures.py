"""Remakes the pictures in docs/pictures from the samples, with the real window and no display."""

from collections.abc import Callable
from pathlib import Path

from lanescope.gui.application import application
from lanescope.gui.headless import go_to
from lanescope.gui.pictures import write_picture
from lanescope.gui.window import MainWindow
from lanescope.lessons.reading import built_in_lessons

ROOT = Path(__file__).parent.parent


def sample(name: str) -> Path:
    return ROOT / "sample_traces" / f"{name}.lanescope"


def opened(window: MainWindow, name: str) -> None:
    window.opener.open(sample(name))
    window.context.flush()


def check(window: MainWindow) -> None:
    opened(window, "warp_sum_pocl")
    window.run("replay_all")
    window.context.flush()


def lanes(window: MainWindow) -> None:
    opened(window, "mandelbrot")
    go_to(window, "1330")
    go_to(window, "27,22,0")
    window.context.view_wanted.emit("lanes")


def finding(window: MainWindow) -> None:
    opened(window, "small_kernels_in_order_nvidia")


def replay(window: MainWindow) -> None:
    opened(window, "edges_nvidia")
    window.run("replay_all")
    window.context.flush()
    go_to(window, "232")
    go_to(window, "10,10,0")
    go_to(window, "slope[330]")
    window.context.flush()
    window.context.view_wanted.emit("origin")


def compare(window: MainWindow) -> None:
    window.opener.open_all([sample("warp_sum_pocl"), sample("warp_sum_nvidia")])


def lesson(window: MainWindow) -> None:
    window.opener.begin_lesson(built_in_lessons()[1])
    window.context.flush()
    window.lesson_tabs.panel.choices["Nearly twice as long"].clicked.emit()
    window.lesson_tabs.panel.buttons["Find out"].click()
    window.context.flush()
    go_to(window, "30")
    window.context.view_wanted.emit("runs")


PICTURES: list[tuple[Callable[[MainWindow], None], str, tuple[int, int]]] = [
    (check, "dark", (1440, 810)),
    (lanes, "dark", (1600, 1000)),
    (finding, "dark", (1600, 800)),
    (replay, "dark", (1600, 1000)),
    (compare, "dark", (1440, 810)),
    (lesson, "light", (1280, 720)),
]


def main() -> None:
    application(offscreen=True)
    for arrange, theme, size in PICTURES:
        window = MainWindow(theme)
        window.resize(*size)
        window.move(50, 50)  # away from the pointer, which would light a button
        window.show()
        arrange(window)
        window.context.flush()
        write_picture(window, ROOT / "docs" / "pictures" / f"{arrange.__name__}.png")
        window.close()


if __name__ == "__main__":
    main()
