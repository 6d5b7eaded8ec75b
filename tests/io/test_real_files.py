"""Third-party files, as this field's users have them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from symsom.io import read_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore:.*cp1252")

# The shape, the number of interval variables, and the first cell of the first of those.
FILES = {
    "bracket_cells/car_models.txt": (33, 9, 8, 27806, 33596),
    "bracket_cells/temperature.txt": (37, 13, 12, -4, 4),
    "minmax_columns/city_temperature.txt": (37, 13, 12, -4, 4),
    "minmax_columns/fungi.txt": (55, 6, 5, 5, 15),
    "minmax_columns/horse.txt": (12, 8, 7, 145, 155),
    "minmax_columns/iris.txt": (30, 5, 4, 4.6, 5.1),
    "rda/Abalone.RData": (24, 7, 7, 0.345, 0.78),
    "rda/Cars.RData": (27, 5, 4, 27806, 33596),
    "rda/abalone.int.rda": (24, 7, 7, 0.1275, 0.9975),
    "rda/blood.hist.rda": (14, 3, 0),
    "rda/car_models.int.rda": (33, 9, 8, 27806, 33596),
    "rda/data_symbolic.rda": (125, 6, 6),
    "rda/example3.rda": (7, 7, 3, 1, 2),
    "rda/face.iGAP.rda": (27, 6, 6, 155, 157),
    "rda/hardwoodBrito.rda": (5, 4, 0),
    "rda/oils.int.rda": (8, 4, 4, 0.93, 0.935),
    "rda/oils.rda": (8, 4, 4, 0.93, 0.935),
    "rsda_csv/CardiologicalV2.csv": (44, 5, 5, 44, 68),
    "rsda_csv/abalone.csv": (24, 7, 7, 0.275, 0.66),
    "rsda_csv/hani3101.csv": (32, 6, 0),
    "rsda_csv/mushroom_interval.csv": (23, 5, 3, 3, 8),
    "rsda_csv/tsym1.csv": (7, 7, 3, 1, 2),
    "rsda_csv/tsymtemp.csv": (7, 7, 3, 1, 2),
    "sodas_sds/ACCIDENT.sds": (48, 32, 5, 1, 4),
    "sodas_sds/Voyages.sds": (18, 13, 4, 18, 59),
    "sodas_sds/chevaux.sds": (12, 12, 7, 145, 155),
    "sodas_sds/hani3101.sds": (32, 6, 0),
    "sodas_sds/tennis.sds": (4, 22, 9, 1, 66),
    "sodas_xml/abalone.xml": (24, 7, 7, 0.275, 0.66),
    "sodas_xml/samochody.xml": (33, 11, 8, 27806, 33596),
    "sodas_xml/wine.xml": (23, 28, 21, 56, 74),
}
INVERTED = {
    "minmax_columns/fungi.txt": "row 18,",
    "rda/hardwoodBrito.rda": "row 'FRAXINUS', variable 'ANNT'",
    "rsda_csv/CardiologicalV2.csv": "16, variable 'Syst.*38, .*12, variable 'Diast.*34, ",
    "rsda_csv/mushroom_interval.csv": "row 4,",
}


def bounds(table):
    columns = [c.array for _, c in table.items() if isinstance(c.dtype, pd.IntervalDtype)]
    return np.array([(cells.left, cells.right) for cells in columns])


@pytest.mark.parametrize("name", FILES)
def test_read_and_write(real_data, tmp_path, name):
    path = real_data / "formats" / name
    if name in INVERTED:
        with pytest.raises(ValueError, match=INVERTED[name]):
            read_table(path)
    table = read_table(path, inverted="swap" if name in INVERTED else "raise")
    assert (*table.shape, len(bounds(table))) == FILES[name][:3]
    if first := FILES[name][3:]:
        assert tuple(bounds(table)[0, :, 0]) == pytest.approx(first)
    # RSDA's format gives all histograms the same bins.
    for format in ["csv", "excel"] + ["rsda"] * ("histogram" not in table.dtypes.tolist()):
        write_table(table, tmp_path / "copy", format=format)
        assert_frame_equal(read_table(tmp_path / "copy"), table, check_exact=True)


def test_formats_agree_with_each_other(real_data):
    def read(name):
        return read_table(real_data / name)

    cars = bounds(read("tables/car.csv"))
    np.testing.assert_array_equal(bounds(read("formats/sodas_xml/samochody.xml")), cars)
    horses = read("formats/sodas_sds/chevaux.sds")
    np.testing.assert_array_equal(bounds(horses), bounds(read("tables/horses.csv")))
    assert horses.loc["C_ES", "Catégorie"] == "Cheval de course"
    assert "aubère" in horses["Robe"].array.categories
    assert read("formats/sodas_sds/ACCIDENT.sds").isna().sum().sum() == 78
    exact, rounded = read("formats/sodas_sds/hani3101.sds"), read("formats/rsda_csv/hani3101.csv")
    np.testing.assert_allclose(
        exact["R3101"].array.shares, rounded["R3101"].array.shares, atol=2e-3
    )
    assert_frame_equal(
        read("formats/rda/blood.hist.rda").map(lambda cell: cell.mean()),
        read("tables/hist_blood.csv").map(lambda cell: cell.mean()).rename_axis(None),
        rtol=1e-2,
    )
