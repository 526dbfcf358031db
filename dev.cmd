@echo off
rem .\dev.cmd demo ^| test
rem Each sets up what it needs in .venv.
setlocal
cd /d "%~dp0"
if not exist .venv\Scripts\python.exe python -m venv .venv
if not exist .venv\Scripts\python.exe exit /b 2
if "%~1"=="demo" goto demo
if "%~1"=="test" goto test
echo Usage: .\dev.cmd demo ^| test 1>&2
exit /b 2

:demo
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check --editable .
if errorlevel 1 exit /b 2
.venv\Scripts\python -m evalcli score sample_data/preds.csv --plot
exit /b

:test
.venv\Scripts\python -m pip install --quiet --disable-pip-version-check --editable ".[test]"
if errorlevel 1 exit /b 2
.venv\Scripts\python -m pytest --numprocesses auto
exit /b
