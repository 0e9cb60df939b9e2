description: Count and measure the nuclei in every well of a plate, into one table.
params:
  # {well} matches part of a file's name, and pairs each well's two files. Each holds one plane.
  dna: "plate/{well}_dna.tif"
  marker: "plate/{well}_marker.tif"
  output: out
  sigma: 1.5          # smoothing, in pixels
  radius: 40          # larger than the radius of a clump of nuclei
  # In counts above the background. One level for the plate keeps wells comparable, and an empty
  # well empty: an automatic threshold would find nuclei in its noise.
  level: 900
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels
nodes:
  dna:     {op: load, path: $dna}
  marker:  {op: load, path: $marker}
  smooth:  {op: blur, in: dna, sigma: $sigma}
  flat:    {op: tophat, in: smooth, radius: $radius}
  mask:    {op: threshold, in: flat, value: $level}
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, size: $spacing}
  nuclei:  {op: filter_objects, in: apart, min_area: $min_area, border: drop}

  table:   {op: measure, in: nuclei, intensity: [dna, marker]}
  counts:  {op: stats, in: nuclei}
  picture: {op: overlay, in: dna, outlines: nuclei}
  # A table with no {well} in its path collects all wells, with the well in its first column.
  out1:    {op: save, in: table, path: $output/plate_nuclei.csv}
  out2:    {op: save, in: counts, path: $output/plate_counts.csv}
  out3:    {op: save, in: picture, path: "$output/wells/{well}.png"}
