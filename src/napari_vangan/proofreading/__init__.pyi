from .cutting import cut as cut
from .deleting import delete as delete
from .deleting import delete_segment as delete_segment
from .edits import NOT_VESSEL as NOT_VESSEL
from .edits import VESSEL as VESSEL
from .edits import Edit as Edit
from .joining import join as join
