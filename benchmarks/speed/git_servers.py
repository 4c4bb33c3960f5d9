"""A git server on loopback that can be restarted: Gitea or Forgejo, or else git's own HTTP backend."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.speed.corpus import git
from benchmarks.speed.measure import require

# Everything that could call another host is off.
_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
GRACEFUL_HAMMER_TIME = 10s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
[repository]
DISABLE_MIGRATIONS = true
[log]
LEVEL = Warn
""" + "".join(
    f"[{part}]\nENABLED = false\n"
    for part in ("cron", "cron.update_checker", "mailer", "mirror", "federation", "actions", "packages")
)


class Server:
    """`url` is that of an empty repository. `program` is Gitea's or Forgejo's."""

    def __init__(self, folder: Path, program: Path | None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._folder, self._options = folder, {}
        folder.mkdir()
        if program:
            self._set_up(program)
            return
        git(folder, "init", "--quiet", "--bare", "--initial-branch=main", "vault.git")
        git(folder / "vault.git", "config", "http.receivepack", "true")
        self.name = f"the HTTP backend of {git(folder, 'version')}"
        self.url = f"http://127.0.0.1:{self._port}/vault.git"
        self._command = [sys.executable, "-m", __name__, str(folder), str(self._port)]
        self.start()

    def _set_up(self, program: Path) -> None:
        settings = self._folder / "app.ini"
        settings.write_text(_SETTINGS.format(port=self._port))
        self._options = {"cwd": self._folder, "env": {"PATH": os.environ["PATH"], "HOME": str(self._folder)}}
        if os.geteuid() == 0:  # it does not run as root
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            self._options["env"]["USER"] = nobody.pw_name
            for path in (self._folder, settings):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        base = [program, "--work-path", self._folder, "--config", settings]

        def ask(*words: str) -> str:
            done = subprocess.run([*base, *words], capture_output=True, text=True, **self._options)
            require(done.returncode == 0, done.stdout + done.stderr)
            return done.stdout.strip()

        self.name = ask("--version").partition(" built")[0]
        ask("migrate")
        account = "--username", "team", "--email", "team@example.invalid", "--password", secrets.token_urlsafe()
        token = ask("admin", "user", "create", *account, "--must-change-password=false", "--access-token").split()[-1]
        self.url = f"http://team:{token}@127.0.0.1:{self._port}/team/vault.git"
        self._command = [*base, "web"]
        self.start()
        api = HTTPConnection("127.0.0.1", self._port)
        headers = {"Authorization": f"token {token}", "Content-Type": "application/json"}
        api.request("POST", "/api/v1/user/repos", json.dumps({"name": "vault", "private": True}), headers)
        if (answer := api.getresponse()).status != 201:
            self.stop()
            require(False, f"The server made no repository: {answer.read().decode()}")

    def start(self) -> None:
        with (self._folder / "server.log").open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self._port)) == 0:
                    return
            require(self._process.poll() is None, (self._folder / "server.log").read_text()[-2000:])
            time.sleep(0.1)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        env = {"GIT_PROJECT_ROOT": sys.argv[1], "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.environ["PATH"]}
        env |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        env |= {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(["git", "http-backend"], input=sent, env=env, stdout=subprocess.PIPE).stdout
        status = answer[8:11] if answer.startswith(b"Status: ") else b"200"
        self.wfile.write(b"HTTP/1.0 " + status + b" Done\r\n" + answer)

    do_POST = do_GET


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 1024
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), _Backend).serve_forever()
