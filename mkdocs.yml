site_name: napari-vangan
theme: readthedocs
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            members_order: source
nav:
  - Home: index.md
  - Using it:
      - first-scan.md
      - checking.md
      - skin.md
      - studies.md
      - teaching.md
      - fine-tuning.md
      - pictures.md
      - python.md
      - clusters.md
      - synthetic.md
  - Reference:
      - widgets.md
      - command-line.md
      - metrics.md
      - files.md
      - results.md
      - reference.md
      - models.md
  - Evidence:
      - accuracy.md
      - measurement-accuracy.md
      - speed.md
  - architecture.md
