"""What model files of earlier formats hold and fits no longer make, so that they still predict."""
