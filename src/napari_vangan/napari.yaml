name: napari-vangan
display_name: VAN-GAN
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-vangan.read
      title: Open a scan with its voxel size
      python_name: napari_vangan.plugin.reader:get_reader
    - id: napari-vangan.rsom_sample
      title: Simulate an RSOM scan
      python_name: napari_vangan.plugin.reader:rsom_sample
    - id: napari-vangan.pact_sample
      title: Simulate a PACT scan
      python_name: napari_vangan.plugin.reader:pact_sample
    - id: napari-vangan.segment
      title: Segment vessels
      python_name: napari_vangan.plugin.segment.widget:SegmentWidget
    - id: napari-vangan.finetune
      title: Fine-tune
      python_name: napari_vangan.plugin.finetune:FinetuneWidget
    - id: napari-vangan.study
      title: Study
      python_name: napari_vangan.plugin.study:StudyWidget
    - id: napari-vangan.synthetic
      title: Synthetic vessels
      python_name: napari_vangan.plugin.synthetic:SyntheticWidget
  readers:
    - command: napari-vangan.read
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.btf", "*.tf8", "*.mat", "*.nii", "*.nii.gz", "*.zarr",
         "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.ppm", "*.pgm"]
  sample_data:
    - command: napari-vangan.rsom_sample
      key: rsom
      display_name: RSOM scan (simulated)
    - command: napari-vangan.pact_sample
      key: pact
      display_name: PACT scan (simulated)
  widgets:
    - command: napari-vangan.segment
      display_name: Segment vessels
      tabify: true
    - command: napari-vangan.finetune
      display_name: Fine-tune
      tabify: true
    - command: napari-vangan.study
      display_name: Study
      tabify: true
    - command: napari-vangan.synthetic
      display_name: Synthetic vessels
      tabify: true
  menus:
    napari/layers/segment:
      - command: napari-vangan.segment
    napari/layers/measure:
      - command: napari-vangan.segment
