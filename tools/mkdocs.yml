site_name: gcbackend
docs_dir: ../docs
site_dir: ../build/manual
# So that the pages can be read from disk.
use_directory_urls: false
theme: readthedocs

nav:
  - Guide: index.md
  - installing.md
  - devices.md
  - tensors.md
  - recipes.md
  - Functions:
      - moving-data.md
      - filters.md
      - pointwise.md
      - color.md
      - resizing.md
      - geometry.md
      - sums.md
      - contrast.md
      - regions.md
      - boxes.md
      - gallery.md
  - Arrays:
      - arrays.md
      - elementwise.md
      - reductions.md
      - order.md
      - counting.md
  - Networks:
      - networks.md
      - onnx.md
  - Going further:
      - writing-a-kernel.md
      - shaders.md
      - pipelines.md
      - profiling.md
      - tuning.md
      - vendors.md
      - numpy.md
      - dask.md
      - porting.md
  - Reference:
      - api.md
      - command-line.md
      - compiling.md
      - performance.md
      - architecture.md
      - changelog.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
