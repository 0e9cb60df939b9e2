description: List the foci with their brightness and their nucleus, and total them for each nucleus.
params:
  input: "images/{image}.tif"   # planes, or Z stacks, which are taken in 3-D
  output: out
  dna_channel: 0      # channels count from 0
  foci_channel: 1     # for a file with one channel, give foci_channel=0
  # The nuclei, in pixels.
  sigma: 2            # smoothing; several widths of a focus if the foci's own channel outlines them
  method: otsu        # li or triangle find dimmer nuclei
  min_level: 200      # in counts, offset included; over the background, to keep empty images empty
  spacing: 21         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 100
  # The foci.
  focus_sigma: 0.7    # smoothing, in pixels
  focus_radius: 5     # a little more than a focus's radius, in pixels
  prominence: 200     # how far a focus must rise over the dip to a brighter one; above the noise
  numbers: true       # whether the pictures show each nucleus's `label`
nodes:
  raw:       {op: load, path: $input}
  dna:       {op: select, in: raw, c: $dna_channel}
  signal:    {op: select, in: raw, c: $foci_channel}

  smooth:    {op: blur, in: dna, sigma: $sigma}
  mask:      {op: threshold, in: smooth, method: $method, min: $min_level, per: volume}
  solid:     {op: fill_holes, in: mask}
  apart:     {op: split, in: solid, size: $spacing, per: volume}
  nuclei:    {op: filter_objects, in: apart, min_area: $min_area}

  denoised:  {op: blur, in: signal, sigma: $focus_sigma}
  # This takes away each nucleus's own glow, so that one prominence serves for all.
  height:    {op: tophat, in: denoised, radius: $focus_radius}
  peaks:     {op: maxima, in: height, prominence: $prominence, per: volume}
  foci:      {op: expand, in: peaks, distance: $focus_radius}
  intensity: {op: mask, in: height, inside: foci}

  # A focus belongs to the nucleus at its centre: `nuclei_label`, which is 0 outside them all.
  # A nucleus's `intensity_sum` is the light of the foci, as far as it falls within its outline.
  list:      {op: measure, in: foci, intensity: [intensity], statistics: [max, sum], parent: nuclei}
  totals:    {op: measure, in: nuclei, intensity: [intensity], statistics: [sum], count: foci}
  picture:
    op: overlay
    in: signal
    outlines: [nuclei, foci]
    colors: [cyan, orange]
    numbers: $numbers
    per: volume
  out1:      {op: save, in: list, path: $output/foci.csv}
  out2:      {op: save, in: totals, path: $output/foci_per_nucleus.csv}
  out3:      {op: save, in: picture, path: "$output/foci/{image}.png"}
