"""A window that translates as you type: python examples/window.py MODEL --to de"""

import argparse
import threading
import tkinter as tk
from queue import SimpleQueue

from toolkit import EdgemtError, StoppedError, Translator

PAUSE_MS = 200  # of typing, before a translation starts
REFRESH_MS = 30


class Window(tk.Tk):
    def __init__(self, translator: Translator, source: str | None, target: str | None) -> None:
        super().__init__()
        self.title("Translate")
        self.translator, self.source, self.target = translator, source, target
        self.entry = tk.Text(self, width=60, height=10, wrap="word", font="TkTextFont")
        self.result = tk.Text(self, width=60, height=10, wrap="word", font="TkTextFont")
        self.result["state"] = "disabled"
        for pane in self.entry, self.result:
            pane.pack(fill="both", expand=True, padx=6, pady=6)
        self.entry.focus_set()
        self.entry.bind("<<Modified>>", self.changed)

        # Only the main thread may touch Tk, so texts reach it through a queue.
        self.updates: SimpleQueue[tuple[threading.Event, str]] = SimpleQueue()
        self.outdated = threading.Event()
        self.refresh()

    def changed(self, _: object) -> None:
        if self.entry.edit_modified():
            self.entry.edit_modified(False)
            self.outdated.set()
            self.outdated = threading.Event()
            arguments = self.entry.get("1.0", "end-1c"), self.outdated
            threading.Thread(target=self.translate, args=arguments).start()

    def translate(self, text: str, outdated: threading.Event) -> None:
        if outdated.wait(PAUSE_MS / 1000):
            return
        shown = ""
        try:
            languages = {"source": self.source, "target": self.target}
            for sentence in self.translator.stream(text, cancel=outdated, **languages):
                self.updates.put((outdated, shown := shown + sentence))
        except StoppedError:
            return
        except EdgemtError as error:
            shown = f"Cannot translate: {error}"
        self.updates.put((outdated, shown))

    def refresh(self) -> None:
        while not self.updates.empty():
            outdated, text = self.updates.get()
            if not outdated.is_set():
                self.result["state"] = "normal"
                self.result.replace("1.0", "end", text)
                self.result["state"] = "disabled"
        self.after(REFRESH_MS, self.refresh)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--from", dest="source")
    parser.add_argument("--to", dest="target")
    options = parser.parse_args()
    with Translator(options.model) as translator:
        Window(translator, options.source, options.target).mainloop()


if __name__ == "__main__":
    main()
