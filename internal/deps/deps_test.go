package deps

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"
)

func projectOf(files map[string]string) Project {
	read := func(names ...string) (map[string]string, error) {
		contents := map[string]string{}
		for _, name := range names {
			contents[name] = files[name]
		}
		return contents, nil
	}
	return Project{Paths: slices.Sorted(maps.Keys(files)), Read: read}
}

func TestInputs(t *testing.T) {
	type files = map[string]string
	plain := files{
		"package.json": `{"scripts": {"test": "x"}, "dependencies": {"a": "workspace:*"}}`, "bin/npm": "",
		"requirements.txt": "-r base.txt\nsix==1 --hash=sha256:0 # a comment\nx; python_version < '3'", "base.txt": "y",
	}
	scripted := files{"a/package.json": "\uFEFF" + `{"scripts": {"postinstall": "tsc"}}`}
	for _, c := range []struct {
		script string
		files  files
		want   string // one of the inputs; "" if they are unknown
	}{
		{"npm ci", plain, "package-lock.json"},
		{"cd web && CI=1 pnpm install --frozen-lockfile >/dev/null 2>&1", plain, "pnpm-lock.yaml"},
		{"corepack enable\nyarn", plain, "yarn.lock"},
		{"npm ci --ignore-scripts; npx playwright install chromium", scripted, "package.json"},
		{"npm ci", scripted, ""},
		{"npm ci", files{"binding.gyp": ""}, ""},
		{"npm ci --ignore-scripts", files{"package.json": `{"dependencies": {"a": "file:a"}}`}, ""},
		{"npm ci --ignore-scripts", files{"package.json": `{"dependencies": {"a": "./a"}}`}, ""},
		{"npm install ./local", plain, ""},
		{"npm ci && npm run build", plain, ""},
		{"npm ci || true", plain, ""},
		{"npm ci $FLAGS", plain, ""},
		{"npm_config_ignore_scripts=false npm ci", plain, ""},
		{"./npm ci", plain, ""},
		{"bin/npm ci", plain, ""},
		{"go mod download", nil, "go.sum"},
		{"go mod download && go generate ./...", nil, ""},
		{"go mod tidy", nil, ""},
		{"cargo fetch --locked", nil, "Cargo.lock"},
		{"mvn -q dependency:go-offline", nil, "pom.xml"},
		{"python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt pytest", plain, "base.txt"},
		{"uv venv; . .venv/bin/activate; uv pip sync requirements.txt", plain, "base.txt"},
		{"pip install -r requirements.txt", files{"requirements.txt": "-e ."}, ""},
		{"pip install -r requirements.txt", files{"requirements.txt": "libs/own"}, ""},
		{"pip install -r requirements.txt", files{"requirements.txt": "-r requirements.txt"}, "requirements.txt"},
		{"pip install -r missing.txt", plain, ""},
		{"pip install .", plain, ""},
		{"pip install '.[test]'", plain, ""},
		{"pip install --no-index --find-links wheels six", plain, ""},
		{"uv sync", plain, ""},
		{"uv sync --no-install-project", plain, "uv.lock"},
		{"poetry install --no-root", files{"pyproject.toml": `a = { path = "../a" }`}, ""},
		{"make deps", plain, ""},
		{"echo 'unclosed", plain, ""},
	} {
		patterns, known := Inputs(c.script, projectOf(c.files))
		if known != (c.want != "") || known && !slices.Contains(patterns, c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.script, patterns, known, c.want)
		}
	}
}

func FuzzInputs(f *testing.F) {
	f.Add("pip install -r r.txt && npm ci", "-c r.txt\nsix")
	f.Add("'' x; a=b; python -m", `{"scripts": 1}`)
	f.Fuzz(func(t *testing.T, script, content string) {
		project := projectOf(map[string]string{"r.txt": content, "package.json": content, "pyproject.toml": content})
		Inputs(script, project)
		if _, known := Inputs("make\n"+script, project); known {
			t.Errorf("the inputs of %q are known, though it runs make", script)
		}
		for _, file := range project.Paths {
			if ChangesPackages(file, content, content) {
				t.Errorf("%s differs from itself: %q", file, content)
			}
		}
	})
}

func TestChangesPackages(t *testing.T) {
	const pyproject = "[project]\nversion = '1'\ndependencies = ['a']\n"
	for _, c := range []struct {
		file, before, after string
		want                bool
	}{
		{"package.json", `{"devDependencies": {"a": "1"}}`, `{"devDependencies": {"a": "2"}}`, true},
		{"package.json", `{"dependencies": {"a": "1"}}`, `{"scripts": {}, "dependencies": {"a": "1"}}`, false},
		{"package.json", "", `{"name": "new"}`, false},
		{"package.json", "{}", "{", true},
		{"pyproject.toml", pyproject, pyproject + "[tool.ruff]\nline-length = 9\n", false},
		{"pyproject.toml", pyproject, pyproject + "[dependency-groups]\ndev = ['b']\n", true},
		{"requirements/dev.txt", "a==1\n", "# pinned\r\na==1\r\n", false},
		{"requirements.txt", "a==1\n", "", true},
		{"yarn.lock", "a@1\n", "a@2\n", true},
	} {
		if !IsManifest(c.file) || ChangesPackages(c.file, c.before, c.after) != c.want {
			t.Errorf("%s, %q to %q: want %v", c.file, c.before, c.after, c.want)
		}
	}
	if IsManifest("go.mod") || IsManifest("notes.txt") {
		t.Error("a file that no install reads is a manifest")
	}
}

func TestIsInstalled(t *testing.T) {
	project := fstest.MapFS{"any/pyvenv.cfg": {}, "php/vendor/autoload.php": {}, "vendor/x": {}, "dist/x": {}}
	for name, want := range map[string]bool{
		"a/node_modules": true, "any": true, "php/vendor": true, "src/own.egg-info": true, "vendor": false, "dist": false,
	} {
		if IsInstalled(project, name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
