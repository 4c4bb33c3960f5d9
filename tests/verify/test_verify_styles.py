"""The many ways that projects declare one thing. In each case the claim holds until the marked text is replaced."""

import pytest

PY_TOOL = {"pyproject.toml": '[project.scripts]\nshop = "cli:main"\n'}
JS_TOOL = {"package.json": '{"name": "shop", "bin": "cli.js"}'}
RS_TOOL = {"Cargo.toml": '[package]\nname = "shop"\n'}
GO_TOOL = {"go.mod": "module example.com/shop\n"}
FASTAPI = "from fastapi import APIRouter, FastAPI\n"
EXPRESS = "import express, { Router } from 'express';\n"

CASES = [
    ("`shop sync-all`", PY_TOOL | {"cli.py": "import typer\n@app.command()\ndef «sync_all»(): ...\n"}),
    ("`shop go --dry-run`", PY_TOOL | {"cli.py": "import typer\n@app.command()\ndef go(«dry_run»: bool): ...\n"}),
    ("`shop db`", PY_TOOL | {"cli.py": "app.add_typer(db.app, name='«db»')\n"}),
    ("`shop ls`", PY_TOOL | {"cli.py": "sub.add_parser('list', aliases=['«ls»'])\n"}),
    ("`shop ls`", PY_TOOL | {"cli.py": "for name in ('«ls»', 'rm'):\n    sub.add_parser(name)\n"}),
    ("`shop serve`", JS_TOOL | {"cli.js": "program.command('«serve» <port>').action(run)"}),
    ("`shop --out-dir x`", JS_TOOL | {"cli.js": "program.option('-o, «--out-dir» <path>', 'where')"}),
    ("`shop --watch`", JS_TOOL | {"cli.js": "yargs.option('«watch»', { type: 'boolean' })"}),
    ("`shop serve`", GO_TOOL | {"main.go": 'package main\nvar c = &cobra.Command{Use: "«serve» [port]"}\n'}),
    ("`shop --addr x`", GO_TOOL | {"main.go": 'package main\nfunc init() { c.Flags().StringVarP(&a, "«addr»", "a") }'}),
    ("`shop dry-run`", RS_TOOL | {"src/main.rs": "#[derive(Subcommand)]\nenum Cmd {\n    «DryRun» { n: u8 },\n}\n"}),
    ("`shop --max-age 1`", RS_TOOL | {"src/main.rs": "struct A {\n#[arg(short, long)]\n/// Age\n«max_age»: u8 }"}),
    ("`--count`", {"App.java": 'class App { @Option(names = {"-c", "«--count»"}) int n; }'}),
    ("`./run.sh --fast`", {"run.sh": 'case "$1" in\n  «--fast») go ;;\nesac\n'}),
    ("`DB_URL`", {"main.go": 'package main\nvar u = os.Getenv("«DB_URL»")\n'}),
    ("`DB_URL`", {"main.rs": 'fn main() { std::env::var("«DB_URL»"); }'}),
    ("`DB_URL`", {"app.ts": "function f() { return import.meta.env.«DB_URL»; }"}),
    ("`DB_URL`", {"compose.yml": "environment:\n  - «DB_URL»=x\n"}),
    (
        "`SHOP_DB_URL`",
        {"s.py": "class S(BaseSettings):\n    model_config = dict(env_prefix='SHOP_')\n    «db_url»: str"},
    ),
    (
        "`GET /api/v1/users/{id}`",
        {
            "app/__init__.py": "",
            "app/main.py": FASTAPI + "from .api import api\nPREFIX = '/api/«v1»'\napp = FastAPI()\n"
            "app.include_router(api, prefix=PREFIX)\n",
            "app/api.py": FASTAPI + "from app.users import router as users\napi = APIRouter()\n"
            "api.include_router(users, prefix='/users')\n",
            "app/users.py": FASTAPI + "router = APIRouter()\n@router.get('/{user_id}')\nasync def show(): ...\n",
        },
    ),
    (
        "`POST /auth/login`",
        {
            "site.py": "from flask import Flask\ndef create():\n    app = Flask('x')\n    from auth import bp\n"
            "    app.register_blueprint(bp, url_prefix='/«auth»')\n",
            "auth.py": "from flask import Blueprint\nbp = Blueprint('a', 'a')\n@bp.post('/login')\ndef login(): ...\n",
        },
    ),
    (
        "`DELETE /v1/carts/:id`",
        {
            "app.ts": EXPRESS
            + "import carts from './carts.js';\nconst app = express();\napp.use('/«v1»', auth, carts);",
            "carts.ts": EXPRESS + "const r = Router();\nr.delete('/carts/:cartId', drop);\nexport default r;\n",
        },
    ),
    (
        "`GET /v1/carts`",
        {
            "app.ts": EXPRESS
            + "import { carts } from './carts';\nconst app = express();\napp.use('/«v1»/carts', carts);",
            "carts.ts": EXPRESS + "export const carts = express.Router();\ncarts.get('/', list);\n",
        },
    ),
    (
        "`GET /v1/carts`",
        {
            "app.js": "const app = require('express')();\nconst { carts } = require('./r');\napp.use('/«v1»', carts);",
            "r.js": "const carts = require('express').Router();\ncarts.get('/carts', f);\nmodule.exports = { carts };",
        },
    ),
    (
        "`GET /v3/pets`",
        {"api.json": '{"openapi": "3", "servers": [{"url": "/«v3»"}], "paths": {"/pets": {"get": {}}}}'},
    ),
    ("`POST /jobs/{id}`", {"main.go": 'package main\nfunc f() { mux.HandleFunc("POST /«jobs»/{id}", run) }\n'}),
    ("`GET /v1/pets`", {"A.java": '@RequestMapping("/«v1»")\nclass A {\n@GetMapping("/pets") void f() {} }'}),
    ("`make docs`", {"Makefile": "include mk/*.mk\n", "mk/a.mk": ".PHONY: docs\nsite «docs»:\n\ttrue\n"}),
    ("We depend on `rich`.", {"setup.py": "setup(extras_require={'cli': ['click[x]', '«rich»>=1']})"}),
    ("We depend on `rich`.", {"setup.cfg": "[options]\ninstall_requires =\n    «rich»>=1\n"}),
    ("We depend on `rich`.", {"pyproject.toml": "[tool.poetry.group.dev.dependencies]\n«rich» = '^13'\n"}),
    ("We use `serde` 1.0.", {"Cargo.toml": "[workspace.dependencies]\nserde = '«1.0»'\n"}),
    ("`jobs.test.runs-on` in `ci.yml` is `ubuntu`.", {"ci.yml": "on: push\njobs:\n  test:\n    runs-on: «ubuntu»\n"}),
    ("`Kind.Big` in `k.go`", {"k.go": "package k\ntype Base struct{ «Big» int }\ntype Kind struct{ *Base }\n"}),
    ("`Stack.Push(v)`", {"k.go": "package k\nfunc (s *Stack[T]) Push(«v» T) {}\n"}),
    ("`Cat::speak`", {"lib.rs": "trait Pet { fn «speak»(&self) {} }\nstruct Cat;\nimpl Pet for Cat {}\n"}),
    ("`crate::net::dial(addr)`", {"src/lib.rs": "mod net;", "src/net.rs": "pub async fn dial(«addr»: &str) {}"}),
    ("`retry!` wraps it.", {"lib.rs": "macro_rules! «retry» { () => {} }"}),
    ("`Point.x` in `P.java`", {"P.java": "record Point(int «x», int y) {}"}),
    ("`Outer.Inner.go()`", {"Outer.java": "class Outer { static class Inner { <T> void «go»() {} } }"}),
    ("`pkg.load` works.", {"pkg/__init__.py": "from .io import *\n", "pkg/io.py": "def «load»(): ...\n"}),
    ("`Api.get(path)`", {"a.js": "export default class Api { static async get(«path») {} }"}),
    ("`DELAY` is 1500.", {"a.ts": "export const DELAY = «1_500» as const;"}),
]


@pytest.mark.parametrize(("claim", "files"), CASES, ids=[claim for claim, _ in CASES])
def test_it_holds_until_it_is_changed(around_a_change, claim, files):
    before, after = around_a_change(claim, files, number="7")
    assert before == {"ok"}
    assert after & {"changed", "missing"}
