"""What `platform data check` finds in a scan. An input is counted where it lacks, not demanded."""

from scenebench.records import Annotations

from .audit import CUT, Audit
from .checks import survey_scan
from .multiview import PUBLISHED, has_published, read_published
from .scannet import ScanFolder
from .vocabulary import MAX_WORDS


def audit_scan(audit: Audit, folder: ScanFolder, scan: str, scene: Annotations) -> None:
    """Raises `InputError` at the first input that is there and unsound."""
    lengths = [len(description.tokens) for description in scene.descriptions]
    audit.count("descriptions without words", scan, lengths.count(0))
    audit.count(CUT, scan, sum(length > MAX_WORDS for length in lengths))
    if not folder.has_points(scan):
        audit.count("scans without points (layout presets only)", scan)
        audit.missing[scan] = (
            f"{folder.root}: scan {scan} has no points. Add its arrays or its raw scan."
        )
        return
    hidden = not scene.region_ids
    files = folder.point_files(scan, normals=True, hidden=hidden)
    survey = survey_scan(files, scene)
    audit.digests[scan] = survey.digest
    audit.count("scans without colours (dataset.colors)", scan, not survey.has_colors)
    audit.count("scans without normals (dataset.normals)", scan, not survey.has_normals)
    if folder.frame_folder(scan):
        footage = folder.footage(scan, None, files.vertices, hidden=hidden)
        audit.count("scans with camera frames", scan)
        audit.count("frames with a pose", scan, len(footage))
        audit.count("frames skipped for a lost pose", scan, footage.lost)
        audit.count(
            "frames skipped for a missing colour, depth or pose file", scan, footage.incomplete
        )
        footage.check(files.vertices)
    if (path := folder.find(PUBLISHED)) and has_published(path, scan):
        read_published(path, scan, folder.point_files(scan, normals=False, hidden=hidden).vertices)
        audit.count("scans with published multiview features", scan)
