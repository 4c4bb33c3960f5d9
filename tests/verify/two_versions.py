"""A project in six languages, before and after a change. Each entry is the old text and the edits to it."""

FILES = {
    "src/app.py": (
        """
import os
from src.base import Base
from src.util import slugify

MAX_RETRIES = 3
TIMEOUT = 30
RATE = 0.5
REGION = "eu-west-1"
HOST = "api.example.com"
LIMIT = 1024 * 1024
DEBUG = False
TOKEN = os.environ["SHOP_TOKEN"]
DSN = os.getenv("SHOP_DSN")
PORT_NUMBER = os.getenv("PORT")

def connect(host, port): return host
def send(payload, retries): ...
def fetch(url, *, verify=True, cert=None): ...
def listen(port): ...
def refresh_token(user): ...
def purge(): ...
def parse_date(text): ...
def checksum(data): ...

class Client(Base):
    def close(self): ...
    def flush(self): ...
    def ping(self): ...

class Pool:
    def flush(self): ...

class Ledger: ...
""",
        {
            "MAX_RETRIES = 3": "MAX_RETRIES = 5",
            "TIMEOUT = 30": "TIMEOUT: int = (\n    30\n)",
            "0.5": "0.75",
            '"eu-west-1"': "'eu-west-1'",
            "api.example.com": "api.example.org",
            "1024 * 1024": "1_048_576",
            "DEBUG = False": "DEBUG = True",
            'os.getenv("SHOP_DSN")': "None  # was SHOP_DSN",
            'os.getenv("PORT")': "80",
            "connect(host, port): return host": "connect(\n  host: str,\n  port: int,\n  tls=True,\n): return port",
            "send(payload, retries)": "send(payload, attempts)",
            "verify=True, cert=None": "cert=None, verify=True",
            "listen(port)": "listen(port, backlog)",
            "def refresh_token(user): ...": '# refresh_token is gone\nNOTE = "def refresh_token(user): ..."',
            "def purge(): ...": "def other():\n    def purge(): ...",
            "def parse_date(text): ...": "",
            "def checksum(data): ...": "from src.util import checksum",
            "    def flush(self): ...\n    def ping(self): ...\n": "",
            "class Ledger: ...": "",
        },
    ),
    "src/base.py": ("class Base: pass\n", {"pass": "\n    def ping(self): ..."}),
    "src/util.py": ("def slugify(s): ...\n", {"...": "...\ndef checksum(data): ...\ndef parse_date(text): ..."}),
    "src/config.py": ("A = 1\n", {}),
    "src/legacy.py": ("def ancient_thing(): ...\n", None),
    "src/long.py": ("".join(f"v{n} = {n}\n" for n in range(50)), {"".join(f"v{n} = {n}\n" for n in range(9, 50)): ""}),
    "src/cli.py": (
        """
import argparse
parser = argparse.ArgumentParser()
commands = parser.add_subparsers()
context = commands.add_parser("context")
context.add_subparsers().add_parser("check")
commands.add_parser("serve")
commands.add_parser("migrate")
parser.add_argument("--max-bytes")
parser.add_argument("-v", "--verbose")
""",
        {'"check"': '"audit"', 'commands.add_parser("migrate")': "# migrate", "--max-bytes": "--max-size"},
    ),
    "src/admin.py": (
        """
import click
@click.group()
def admin(): ...
@admin.command()
@click.option("--dry-run/--no-dry-run")
@click.option("--force-all", is_flag=True)
def reindex_all(): ...
@admin.command("wipe")
def wipe_command(): ...
""",
        {'@click.option("--force-all", is_flag=True)\n': "", '"wipe"': '"erase"'},
    ),
    "src/api/main.py": (
        """
from fastapi import FastAPI
from src.api import orders
app = FastAPI()
app.include_router(orders.router, prefix="/v1")
@app.get("/health")
def health(): ...
@app.get("/metrics")
def metrics(): ...
""",
        {'@app.get("/metrics")': '# @app.get("/metrics")'},
    ),
    "src/api/orders.py": (
        """
from fastapi import APIRouter
router = APIRouter(prefix="/orders")
@router.post("")
def create(): ...
@router.get("/{order_id}")
def show(order_id): ...
@router.put("/{order_id}")
def change(order_id): ...
""",
        {"order_id": "oid", "router.put": "router.patch"},
    ),
    "src/site.py": (
        """
from flask import Blueprint, Flask
site = Flask(__name__)
blog = Blueprint("blog", __name__, url_prefix="/blog")
shop = Blueprint("shop", __name__)
@blog.route("/posts/<int:id>", methods=["GET", "DELETE"])
def post(id): ...
@shop.route("/cart")
def cart(): ...
site.register_blueprint(blog)
site.register_blueprint(shop, url_prefix="/shop")
""",
        {', "DELETE"': "", '"/shop"': '"/store"'},
    ),
    "web/server.js": (
        """
const express = require('express');
const users = require('./users');
const app = express();
app.use('/api/users', users);
const PAGE_SIZE = 20;
function formatPrice(cents) {}
function toCsv(rows) {}
function Queue() {}
Queue.prototype.drain = function (limit) {};
const boot = async (options) => process.env.WEB_SECRET;
module.exports = { boot, toCsv };
""",
        {
            "function formatPrice(cents) {}": "const { formatPrice } = require('./money');",
            "function toCsv(rows) {}": "const { toCsv } = require('./money');",
            "PAGE_SIZE = 20": "PAGE_SIZE = 50",
            "drain": "empty",
        },
    ),
    "web/money.js": ("", {"": "exports.formatPrice = function (cents) {};\nexports.toCsv = (rows) => {};\n"}),
    "web/users.js": (
        """
const router = require('express').Router();
router.get('/:id', show);
router.route('/').get(list).post(create);
module.exports = router;
""",
        {".post(create)": ""},
    ),
    "web/store.ts": (
        """
export interface Basket { total: number }
export type Sku = string;
export enum Color { Red, Green }
export const VERSION = "1.2";
export function useCart(id: string, fresh?: boolean) {}
export function addItem(sku: Sku, count: number) {}
export class Store { load(key: string) {} save(key: string) {} }
""",
        {
            "export type Sku = string;": "",
            ", Green": "",
            "export function useCart(id: string, fresh?: boolean) {}": 'export * from "./hooks";',
            "count: number": "count: number, price: number",
            "save(key: string) {}": "",
        },
    ),
    "web/hooks.ts": ("", {"": "export const useCart = (id: string, fresh?: boolean) => {};\n"}),
    "web/Button.tsx": (
        "export const Button = () => <b />;\nexport function Icon() { return <i />; }\n",
        {"Icon": "Logo"},
    ),
    "svc/server.go": (
        """package svc
const MaxConns = 100
const Greeting = "hi"
type Server struct { Addr string }
type Handler interface { Handle(req string) error }
func NewServer(addr string, port int) *Server { return nil }
func (s *Server) Start(ctx context.Context) error { return nil }
func (s *Server) Stop() {}
var workers = flag.Int("workers", 4, "")
""",
        {"100": "200", "func (s *Server) Stop() {}": "// Stop was here", ", port int": "", '"workers"': '"jobs"'},
    ),
    "core/src/lib.rs": (
        """
pub const MAX_DEPTH: usize = 16;
pub const WIDTH: u32 = 1_000;
pub struct Parser { pub depth: usize }
pub enum Mode { Fast, Safe }
pub trait Visit { fn visit(&self); }
impl Parser {
    pub fn new(input: &str) -> Self { todo!() }
    pub fn advance(&mut self, steps: usize) {}
}
pub fn tokenize(input: &str) {}
""",
        {
            "= 16": "= 32",
            ", Safe": "",
            "advance": "step",
            "pub fn tokenize(input: &str) {}": "mod lexer;\npub use lexer::tokenize;",
        },
    ),
    "core/src/lexer.rs": ("", {"": "pub fn tokenize(input: &str) {}\n"}),
    "java/OrderService.java": (
        """
public class OrderService {
    public static final int BATCH_SIZE = 50;
    static final long TTL = 60L;
    public void place(String sku, int count) {}
    public void place(String sku) {}
    public void cancel(long id) {}
    public void audit() {}
}
""",
        {
            "OrderService {": "OrderService extends Audited {",
            "= 50": "= 64",
            "public void cancel(long id) {}": "/* cancel(long id) */",
            "public void audit() {}": "",
        },
    ),
    "java/Audited.java": ("class Audited {}", {"{}": "{ public void audit() {} }"}),
    "pyproject.toml": (
        """
[project]
name = "shop"
requires-python = ">=3.11"
dependencies = ["httpx>=0.27", "pydantic==1.10.2", "requests", "celery"]
[project.scripts]
shop = "src.cli:main"
[tool.ruff]
line-length = 100
[tool.mypy]
strict = true
""",
        {"1.10.2": "2.5.0", ', "requests", "celery"': "", "= 100": "= 120"},
    ),
    "package.json": (
        '{"name": "web", "scripts": {"build": "tsc", "lint": "eslint .", "test": "jest"}, "engines": {"node": ">=20"},'
        ' "dependencies": {"react": "^17.0.2", "express": "^4.18.0", "@scope/ui": "1.0.0", "lodash": "^4.0.0"}}',
        {'"lint"': '"check"', "^17.0.2": "^18.2.0", ', "@scope/ui": "1.0.0", "lodash": "^4.0.0"': ""},
    ),
    "go.mod": (
        "module shop\ngo 1.21\nrequire (\n\tgithub.com/lib/pq v1.10.9\n\tgithub.com/spf13/cobra v1.7.0\n)\n",
        {"\tgithub.com/lib/pq v1.10.9\n": "", "v1.7.0": "v1.8.0"},
    ),
    "core/Cargo.toml": (
        '[package]\nname = "core"\n[dependencies]\nserde = { version = "1.0" }\ntokio = "0.2"\n',
        {'"0.2"': '"1.35"'},
    ),
    "config/app.yaml": (
        "server:\n  port: 8080\n  host: localhost\ncache:\n  ttl: 60\nlog_level: info\n",
        {"8080": "9090", "cache:\n  ttl: 60\n": "", "localhost": '"localhost"', "info": "debug"},
    ),
    "tsconfig.json": ('{\n  // why\n  "compilerOptions": {"strict": true, "target": "es2020",}\n}', {"2020": "2022"}),
    "openapi.yaml": (
        "openapi: 3.0.0\npaths:\n  /v2/refunds:\n    post: {}\n  /v2/refunds/{id}:\n    get: {}\n",
        {"  /v2/refunds:\n    post: {}\n": ""},
    ),
    "Makefile": ("test:\n\tpytest\ndeploy: test\n\thelm up\n", {"deploy:": "ship:"}),
    "Dockerfile": ("FROM python:3.11\nEXPOSE 8000\n", {"3.11": "3.12"}),
    "scripts/seed.sh": ("echo seed\n", None),
    "migrations/001.sql": ("create table t (a int);\n", None),
    "docs/guide.md": ("# Guide\n", {}),
    "docs/old notes.md": ("# Notes of old\n", None),
    "tests/fixtures/setup.py": ("", {}),
    "tests/fixtures/tox.ini": ("", {}),
    "tox.ini": ("[tox]\n", None),
    ".gitignore": ("dist/\n.env\n", {}),
}
BEFORE = {path: text for path, (text, _) in FILES.items()}
AFTER = {"setup.py": "import setuptools\n"}
for path, (text, edits) in FILES.items():
    for old, new in (edits or {}).items():
        assert old in text, old
        text = text.replace(old, new)
    AFTER[path] = None if edits is None else text
