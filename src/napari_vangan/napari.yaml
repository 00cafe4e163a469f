name: napari-vangan
display_name: VAN-GAN
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-vangan.read
      title: Open a scan with its voxel size
      python_name: napari_vangan.plugin.reader:get_reader
    - id: napari-vangan.write_image
      title: Save an image with its voxel size
      python_name: napari_vangan.plugin.writer:write_image
    - id: napari-vangan.write_labels
      title: Save labels with their voxel size
      python_name: napari_vangan.plugin.writer:write_labels
    - id: napari-vangan.skin_sample
      title: Simulate an RSOM scan of skin
      python_name: napari_vangan.plugin.reader:skin_sample
    - id: napari-vangan.tumour_sample
      title: Simulate an RSOM scan of a tumour
      python_name: napari_vangan.plugin.reader:tumour_sample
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
         "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.ppm", "*.pgm",
         "*.h5", "*.hdf5", "*.npy", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.dcm", "*.dicom", "*.ima",
         "*_settings.json"]
  writers:
    - command: napari-vangan.write_image
      display_name: TIFF with voxel size
      layer_types: [image]
      filename_extensions: [.tif, .tiff]
    - command: napari-vangan.write_labels
      display_name: TIFF with voxel size
      layer_types: [labels]
      filename_extensions: [.tif, .tiff]
  sample_data:
    - command: napari-vangan.skin_sample
      key: skin
      display_name: Skin (simulated)
    - command: napari-vangan.tumour_sample
      key: tumour
      display_name: Tumour (simulated)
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
