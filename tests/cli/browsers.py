"""Drives a headless browser with real input events: Chromium by WebDriver, and Firefox by Marionette, which has the
same commands on a socket. They open only local files."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path

KEYS = {"Enter": "\ue007", "Shift": "\ue008", "Escape": "\ue00c", "ArrowLeft": "\ue012", "ArrowUp": "\ue013",
        "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
WIDTH, HEIGHT = 1300, 900


class Browser:
    def run(self, expression):
        """Its value. It runs as a script of the page, whose names it sees. No script may have thrown meanwhile."""
        script = """const script = document.createElement("script");
            script.text = arguments[0];
            document.head.append(script);
            script.remove();
            return document.documentElement.dataset.answer;"""
        text = f"""window.faults ??= []; onerror = message => faults.push(message);
            document.documentElement.dataset.answer = JSON.stringify((() => {{
                try {{ return [({expression}), faults]; }} catch (error) {{ return [null, [error + error.stack]]; }}
            }})());"""
        value, faults = json.loads(self.command("ExecuteScript", "execute/sync", script=script, args=[text]))
        assert faults == [], faults
        return value

    def visit(self, path):
        self.command("Navigate", "url", url=Path(path).resolve().as_uri())

    def back(self):
        self.command("Back", "back")

    def resize(self, width=WIDTH, height=HEIGHT):
        self.command("SetWindowRect", "window/rect", width=width, height=height)

    def act(self, kind, *actions):
        self.command("PerformActions", "actions", actions=[{"type": kind, "id": kind, "actions": list(actions)}])

    def press(self, *keys):
        self.act("key", *({"type": kind, "value": KEYS.get(key, key)} for key in keys for kind in ("keyDown", "keyUp")))

    def pointer(self, *steps, shift=False):
        """A step is a point of the window to move to, "down" or "up"."""
        actions = [{"type": "pointer" + step.title(), "button": 0} if isinstance(step, str) else
                   {"type": "pointerMove", "x": round(step[0]), "y": round(step[1]), "duration": 0} for step in steps]
        if shift:
            self.act("key", {"type": "keyDown", "value": KEYS["Shift"]})
        self.act("pointer", *actions)
        if shift:
            self.act("key", {"type": "keyUp", "value": KEYS["Shift"]})

    def wheel(self, point, pixels):
        self.act("wheel", {"type": "scroll", "x": round(point[0]), "y": round(point[1]), "deltaX": 0, "deltaY": pixels})


class Chromium(Browser):
    programs = ["chromium", "chromedriver"]

    def __init__(self, folder):
        self.process = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                        text=True)
        self.port = next(int(found[1]) for line in self.process.stdout
                         if (found := re.search(r"successfully on port (\d+)", line)))
        flags = ["--headless", "--disable-gpu", "--disable-smooth-scrolling", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}"]
        options = {"binary": shutil.which("chromium"), "args": flags + ["--no-sandbox"] * (os.geteuid() == 0)}
        self.session = "/session"
        self.session += "/" + self.command("", "", capabilities={"alwaysMatch": {"goog:chromeOptions": options}})[
            "sessionId"]

    def command(self, _, path, method="POST", **parameters):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, f"{self.session}/{path}".rstrip("/"),
                           json.dumps(parameters) if method == "POST" else None)
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value["message"]
        return value

    def close(self):
        self.command("", "", "DELETE")
        self.process.terminate()
        self.process.communicate()


class Firefox(Browser):
    programs = ["firefox-esr"]
    # Few processes, and no connections of its own.
    preferences = {"marionette.port": 0, "general.smoothScroll": False, "network.dns.disabled": True,
                   "network.connectivity-service.enabled": False, "network.captive-portal-service.enabled": False,
                   "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}

    def __init__(self, folder):
        Path(folder, "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in self.preferences.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--offline", "--no-remote", "--profile", folder],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, "HOME": str(folder)})
        port, deadline = Path(folder, "MarionetteActivePort"), time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError("Firefox did not start")
            time.sleep(0.05)
        self.stream = socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120).makefile("rwb")
        self.receive()
        self.command("NewSession", "")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def command(self, name, _, method=None, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error["message"]
        return result.get("value") if isinstance(result, dict) else result

    def close(self):
        self.stream.close()
        self.process.terminate()
        self.process.wait()
