site_name: napari-vangan
theme: readthedocs
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - Using it:
      - first-scan.md
      - widgets.md
      - pictures.md
      - fine-tuning.md
      - studies.md
      - clusters.md
      - synthetic.md
  - Reference:
      - metrics.md
      - files.md
      - results.md
      - command-line.md
      - python.md
      - models.md
  - Evidence:
      - accuracy.md
      - measurement-accuracy.md
      - speed.md
  - architecture.md
