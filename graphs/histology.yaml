description: The share of each slide's tissue that is stained with DAB, and an overview to check it by.
params:
  input: slides/{slide}.tif
  output: out
  level: 0            # of the file's pyramid; `gpipe info` lists them
  smoothing: 2um
  tissue: 0.015       # the least amount of both stains together; glass has none
  dab: 0.025          # the least amount of DAB
  shrink: 16          # how many times smaller the overview is
nodes:
  raw:     {op: load, path: $input, level: $level}
  stains:  {op: separate_stains, in: raw, stains: hdab}
  smooth:  {op: blur, in: stains, sigma: $smoothing}
  blue:    {op: select, in: smooth, c: hematoxylin}
  brown:   {op: select, in: smooth, c: dab}
  tissue:  {op: math, expr: blue + brown > $tissue}
  dab:     {op: math, expr: tissue and brown > $dab}

  all:     {op: stats, in: tissue, statistics: [area], units: true}
  stained: {op: stats, in: dab, statistics: [area], units: true}
  both:    {op: join, in: [all, stained]}
  areas:   {op: derive, in: both, columns: {tissue_um2: area_um2, dab_um2: stained_area_um2,
                                            fraction: dab_um2 / tissue_um2}}

  small:   {op: bin, in: raw, size: $shrink}
  share:   {op: bin, in: dab, size: $shrink}
  mostly:  {op: threshold, in: share, value: 127}
  colours: {op: composite, in: small, colors: [red, green, blue], range: [0, 255]}
  picture: {op: overlay, in: colours, outlines: mostly, colors: [cyan]}
  out1:    {op: save, in: areas, path: $output/histology.csv, columns: [tissue_um2, dab_um2, fraction]}
  out2:    {op: save, in: picture, path: "$output/{slide}.png"}
