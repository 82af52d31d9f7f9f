"""XML read as a stream, so that a large file takes little memory and an error can name its line."""

from pathlib import Path
from xml.parsers import expat

from bandshare_experiment.inputs.files.text import fault, opened


def parse_xml(path: Path, parser: expat.XMLParserType) -> None:
    """A KeyError in one of the parser's handlers stands for a missing attribute."""

    def refuse_entity(*_: object) -> None:
        raise fault(path, parser.CurrentLineNumber, "it declares an XML entity. Remove the DOCTYPE.")

    parser.EntityDeclHandler = refuse_entity
    try:
        with opened(path) as text:
            while chunk := text.read(1 << 20):
                parser.Parse(chunk)
        parser.Parse("", True)
    except expat.ExpatError as error:
        message = f"this is not well-formed XML: {expat.ErrorString(error.code)}. Mend it, or export it again."
        raise fault(path, error.lineno, message) from None
    except KeyError as error:
        raise fault(path, parser.CurrentLineNumber, f"the element has no {error} attribute. Add it.") from None
