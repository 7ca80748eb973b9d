"""The front page and its files. They need no key, since they hold nothing of any caller's."""

import re

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from lossgap.questions.display.rendering import PAGE_POLICY
from lossgap_service.api.links import root_of
from lossgap_service.api.notices import WEB, templates

router = APIRouter(include_in_schema=False)

ASSETS = {file.name: file for file in WEB.iterdir() if file.suffix != ".html"}
# A report in the page's frame inherits this policy, so it allows the report's script and styles.
REPORT_SCRIPTS = " ".join(re.findall(r"'sha256-[^']+'", PAGE_POLICY))
POLICY = (
    f"default-src 'none'; script-src 'self' {REPORT_SCRIPTS}; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
FRESH = {"Cache-Control": "no-cache"}  # or after an upgrade, old scripts would meet a new page


@router.get("/")
async def get_front_page(request: Request) -> Response:
    page = templates().get_template("index.html").render(root=root_of(request))
    return HTMLResponse(page, headers=FRESH | {"Content-Security-Policy": POLICY})


@router.get("/assets/{name}")
async def get_asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    return FileResponse(ASSETS[name], headers=FRESH)
