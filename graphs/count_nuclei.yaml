description: Count the nuclei in each site and each well of a plate, beside the well's treatment.
params:
  input: "plate/{well}_s{site}.tif"
  layout: layout.csv  # a column `well`, and any others, such as drug and dose; A1 matches A01
  output: out
  channel: 0          # the DNA stain; channels count from 0
  sigma: 1.5          # smoothing, in pixels
  radius: 40          # larger than the radius of a clump of nuclei
  method: otsu        # li or triangle find dimmer nuclei
  # The least threshold, in counts above the background. Raise it if the method finds nuclei in an
  # empty site's noise, and lower it if dim ones are missed.
  min_level: 20
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels; anything smaller is debris
  border: keep        # drop leaves out the nuclei that the image's edge cuts
  numbers: false      # true also writes a running number on each nucleus in the pictures
nodes:
  raw:     {op: load, path: $input}
  layout:  {op: load, path: $layout}
  # A Z stack becomes one plane, so that each nucleus is counted once.
  plane:   {op: project, in: raw, over: z, method: mean}
  dna:     {op: select, in: plane, c: $channel}

  smooth:  {op: blur, in: dna, sigma: $sigma}
  flat:    {op: tophat, in: smooth, radius: $radius}
  mask:    {op: threshold, in: flat, method: $method, min: $min_level}
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, size: $spacing}
  nuclei:  {op: filter_objects, in: apart, min_area: $min_area, border: $border}

  # Areas are in pixels. A site or a well with no nuclei still has its row.
  rows:    {op: measure, in: nuclei}
  sites:   {op: summarize, in: rows, columns: {count: count(), mean_area: mean(area)}}
  wells:   {op: summarize, in: rows, by: [well], columns: {count: count(), mean_area: mean(area)}}
  treated: {op: join, in: [wells, layout], by: [well]}
  picture: {op: overlay, in: dna, outlines: nuclei, numbers: $numbers}
  out1:    {op: save, in: sites, path: $output/site_counts.csv}
  out2:    {op: save, in: treated, path: $output/well_counts.csv}
  out3:    {op: save, in: picture, path: "$output/counted/{well}_s{site}.png"}
