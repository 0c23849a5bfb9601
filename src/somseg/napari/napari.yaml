name: somseg
display_name: somseg
categories: [Segmentation]
contributions:
  commands:
    - id: somseg.segment
      title: Segment an image
      python_name: somseg.napari.segment_widget:SegmentWidget
    - id: somseg.classes
      title: Find or teach classes
      python_name: somseg.napari.classes_widget:ClassesWidget
    - id: somseg.sample
      title: Open a sample photo
      python_name: somseg.napari.opening:sample
  widgets:
    - command: somseg.segment
      display_name: Segment
    - command: somseg.classes
      display_name: Classes
  sample_data:
    - command: somseg.sample
      key: china
      display_name: Temple and lake
