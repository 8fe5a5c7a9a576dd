"""`schema`."""

from thangka.arguments import command, existing, text_encoding
from thangka_data.drafting.draft import SchemaDraft, draft_schema
from thangka_data.errors import UsageError
from thangka_data.utils.files import StrPath


@command
def schema(*sources: StrPath, encoding: str = "utf-8") -> SchemaDraft:
    """Draft a schema from the classes, joints, flips and bones of the sources. Save `str(result)` for `schema=`."""
    if not sources:
        raise UsageError("name a source, such as a folder of Labelme files")
    return draft_schema(list(map(existing, sources)), text_encoding(encoding))
