"""CSV and Parquet files, and data frames. These modules import pandas."""
