"""Classes' prototypes: the sums of their items' pictures, each brought to one length and to whole numbers.

A row of ``prototypes`` is a weight, the sums, and a link in the list of touched rows. Row 0 is for all classes,
and row c + 1 for the class c.
"""

from crowdtally.model.kernels.compiler import kernel
from crowdtally.model.kernels.layout import KEPT, Row, Rows

LENGTH = 4096.0


@kernel
def count_picture(prototypes: Rows, run: Row, picture: Rows, item: Row, sign: int) -> None:
    for place in range(2 * KEPT):
        share, scale = sign * item.shares[place // 2], item.picture_scale
        if share != 0:
            index = (item.classes[place // 2] + 1) * (place % 2)
            row = prototypes[index]
            row[0] += share
            for dimension in range(len(picture)):
                row[dimension + 1] += share * int(picture[dimension] * scale)
            if row[-1] == 0:
                row[-1], run.touched_prototypes = run.touched_prototypes + 1, index + 1
