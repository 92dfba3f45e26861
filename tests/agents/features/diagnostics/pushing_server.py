"""A language server that pushes its diagnostics, as many do: a warning for each TODO."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("todo", "1")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def push(params):
    document = server.workspace.get_text_document(params.text_document.uri)
    found = [
        types.Diagnostic(
            types.Range(types.Position(number, 0), types.Position(number, 1)),
            "Something is left to do",
            types.DiagnosticSeverity.Warning,
        )
        for number, line in enumerate(document.lines)
        if "TODO" in line
    ]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, found))


if __name__ == "__main__":
    server.start_io()
