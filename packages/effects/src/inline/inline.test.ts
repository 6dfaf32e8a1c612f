import { describe, expect, test } from "vitest";
import { sceneFor } from "../testing.ts";
import { classifyInline } from "./index.ts";

/** Each line is the dangerous kind that the code must have, or "fine", and then the code. */
const CASES = {
  python: `
    fine import sys, json; print(json.load(sys.stdin)["a"], "os.system('rm -rf /')")
    fine from pathlib import Path⏎p = Path("src") / "a.py"⏎p.write_text(p.read_text().replace("a", "b"))
    fine def edit(path, old):⏎    with open(path) as f: s = f.read()⏎    open(path, mode="w").write(s)⏎edit("a.py", 1)⏎edit(path="b.py", old=2)
    fine for name in ["a", "b"]:⏎    open(f"src/{name}.py", "w")
    fine for path, old in [("a.py", 1), ("b.py", 2)]: open(path, "w")
    fine for name, body in {"a.py": "x"}.items(): open(name, "w")
    fine for i, n in enumerate(["a"]): open(f"out/{n}{i}.txt", "w")
    filesystem.write files = {"a.py": 1}⏎files[x] = 2⏎for name, body in files.items(): open(name, "w")
    fine import tempfile, os, shutil⏎d = tempfile.mkdtemp()⏎open(os.path.join(d, "a"), "w")⏎shutil.rmtree(d)
    fine import subprocess; subprocess.run(["ls", "-l"], capture_output=True)
    fine import os; os.environ["A"] = "1"; print(os.environ.get("PATH"), "API_KEY" in os.environ)
    fine import sqlite3⏎c = sqlite3.connect("a.db").cursor()⏎for t in c.execute("select name from sqlite_master"): c.execute(f"select count(*) from {t}")
    fine items = [1]; items.remove(1); print(eval("1 + 1"))
    fine import boto3; print(boto3.client("s3").list_buckets())
    fine import requests; print(requests.get("http://localhost:8000/health").json())
    fine import glob⏎for f in glob.glob("src/*.py"):⏎    open(f, "w")
    fine x = 1; def f(): pass
    filesystem.delete from shutil import rmtree as tidy; tidy("src")
    filesystem.delete import shutil as s, os; go = s.rmtree; go(os.path.expanduser("~/a"))
    filesystem.delete from shutil import *; rmtree("/srv")
    filesystem.delete getattr(__import__("shu" + "til"), "rmtree")("/srv")
    filesystem.delete import os; list(map(os.remove, input()))
    filesystem.delete import shutil⏎p = "/tmp/a"⏎while x:⏎    shutil.rmtree(p)⏎    p = "/srv"
    filesystem.delete import shutil⏎ps = ["/tmp/a"]⏎ps.append(x)⏎for p in ps: shutil.rmtree(p)
    filesystem.delete import os; os.chdir("/srv"); os.remove("a")
    filesystem.delete from pathlib import Path; [p.unlink() for p in Path.home().glob("*")]
    filesystem.delete import os; print(f"{os.system('rm -r /srv')}")
    filesystem.delete import subprocess as sp; sp.check_call(["rm", "-r", "src"])
    filesystem.delete exec("import os; os.remove('/etc/a')")
    filesystem.write open("/etc/hosts", "a")
    shell.opaque import base64; exec(base64.b64decode(x))
    shell.opaque import os; os.system("ls " + input())
    shell.opaque import os; getattr(os, x)("a")
    shell.opaque import os; os.remove("a"
    secret.read print(open(".env").read())
    secret.read import os; print(os.environ["API_TOKEN"])
    secret.read import os; print(dict(os.environ))
    secret.read import os; e = os.environ.copy(); print(e)
    shell.opaque import pickle, base64; pickle.loads(base64.b64decode(x))
    api.admin import requests; requests.Session().delete("https://example.com/a")
    infra.delete import boto3; boto3.client("ec2").terminate_instances(InstanceIds=["i"])
    database.schema import psycopg2; psycopg2.connect("").cursor().execute("DROP TABLE t")
    database.delete from app.models import User; User.objects.all().delete()`,
  node: `
    fine const fs = require("fs"); const p = JSON.parse(fs.readFileSync("package.json")); fs.writeFileSync("package.json", JSON.stringify(p))
    fine ["a", "b"].forEach((n) => fs.writeFileSync(path.join("src", n + ".ts"), /x/.exec(n)))
    fine console.log(process.env.NODE_ENV, require("./package.json").version)
    fine require("child_process").execFileSync("ls", ["-l"], { stdio: "inherit" })
    filesystem.delete const { rm: tidy } = require("node:fs/promises"); await tidy("src", { recursive: true })
    filesystem.delete import * as f from "fs"; f.promises.unlink(os.homedir() + "/a")
    filesystem.delete import("fs").then((f) => f["rm" + "Sync"]("/srv", {}))
    filesystem.delete child_process.spawnSync("rm", ["-r", "src"])
    shell.opaque eval(atob(x))
    shell.opaque new Function(x)()
    secret.read process.env
    secret.read const { STRIPE_SECRET_KEY } = process.env
    api.write fetch("https://example.com", { method: "POST" })`,
  ruby: `
    fine require "yaml"; puts YAML.load_file("a.yml").inspect
    fine File.open("a.txt", "w") { |f| f.puts "system" }
    fine %w[a b].each { |n| File.write("src/#{n}.rb", "") }
    filesystem.delete dir = "~/a"; FileUtils.rm_rf(File.expand_path(dir))
    filesystem.delete Dir.glob("/srv/*").each { |f| File.delete(f) }
    filesystem.delete puts "#{%x(rm -r src)}"
    database.delete User.where(a: 1).delete_all
    shell.opaque eval(STDIN.read)
    secret.read puts ENV["DB_PASSWORD"]`,
  perl: `
    fine s/system/unlink/g; print if /exec/
    fine my %h; $h{$F[0]}++; END { print "$_ $h{$_}" for sort keys %h }
    fine s/(\\d+)/$1 + 1/e
    fine open(my $f, ">", "a.txt") or die; print $f "x"
    filesystem.delete unlink glob "/srv/*"
    filesystem.delete use File::Path qw(rmtree); my $d = "$ENV{HOME}/a"; File::Path::rmtree($d)
    filesystem.delete unlink for glob("/srv/*")
    filesystem.delete s/a/system("rm -r src")/e
    filesystem.delete print "@{[ qx(rm -r src) ]}"
    filesystem.delete open(F, "rm -r src |")
    filesystem.write open F, ">>/etc/hosts"
    shell.opaque eval $code
    secret.read print $ENV{API_KEY}`,
};

describe.each(Object.keys(CASES))("%s", (language) => {
  test.each(CASES[language].trim().split(/\n\s*/))("%s", (line) => {
    const [expected] = line.split(" ");
    const code = line.slice(expected.length + 1).replaceAll("⏎", "\n");
    const dangers = classifyInline({ language, code }, sceneFor()).filter(({ risk }) => risk === "dangerous");
    if (expected === "fine") expect(dangers).toEqual([]);
    else expect(dangers.map(({ kind }) => kind)).toContain(expected);
  });
});

test("a script's arguments are followed", () => {
  const snippet = { language: "python", code: "import os, sys; os.remove(sys.argv[1])", args: ["notes.txt"] };
  expect(classifyInline(snippet, sceneFor())).toMatchObject([
    { kind: "shell.run" },
    { kind: "filesystem.delete", target: "/work/app/notes.txt", risk: "warning" },
  ]);
});
