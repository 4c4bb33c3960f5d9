check:
	python3 -m compileall -q src
