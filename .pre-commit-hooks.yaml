- id: goncho-md-verify
  name: goncho-md verify
  description: Fail when a Markdown file cites code that has changed, moved or gone.
  language: python
  additional_dependencies: [".[grammars]"]
  entry: goncho-md verify --team --root .
  args: ["**/CLAUDE.md", "**/AGENTS.md", "README*.md", "goncho.lock"]
  # It is a change to the code that makes a document stale, so the hook runs whatever is staged.
  pass_filenames: false
  always_run: true
