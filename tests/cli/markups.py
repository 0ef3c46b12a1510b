"""Points as 3D Slicer saves them."""

import json

import numpy as np

RAS = np.array([-1, -1, 1])
FCSV_HEAD = """# Markups fiducial file version = 4.11
# CoordinateSystem = {}
# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID
"""


def markup(points, space="LPS", kind="Curve"):
    """Of points that are given in LPS."""
    flip = RAS if space == "RAS" else 1
    control_points = [
        {
            "id": str(i + 1),
            "label": f'Näsion, "{i}"',
            "description": "two\nlines",
            "position": (point * flip).tolist(),
            "orientation": np.diag(RAS * flip * 1.0).ravel().tolist(),
            "locked": bool(i % 2),
            "positionStatus": "defined",
        }
        for i, point in enumerate(np.asarray(points, float))
    ]
    return {
        "type": kind,
        "coordinateSystem": space,
        "coordinateUnits": "mm",
        "lastUsedControlPointNumber": len(points),
        "controlPoints": control_points,
        "measurements": [
            {"name": "length", "enabled": True, "value": 7.25, "units": "mm"},
            {"name": "Radius", "controlPointValues": [0.1] * len(points)},
        ],
        "display": {"color": [0.4, 1.0, 1.0], "glyphType": "Sphere3D"},
    }


def document(*markups):
    schema = "https://example.org/markups-schema-v1.0.3.json#"
    return json.dumps({"@schema": schema, "markups": markups}, indent=4, ensure_ascii=False)


def fcsv(points, space="LPS", orientation="0,0,0,1"):
    rows = [
        f'{i},{x!r},{y!r},{z!r},{orientation},1,1,0,"F, {i}",007,vtkMRMLScalarVolumeNode1\n'
        for i, (x, y, z) in enumerate((points * (RAS if space == "RAS" else 1)).tolist())
    ]
    return FCSV_HEAD.format(space) + "".join(rows)
