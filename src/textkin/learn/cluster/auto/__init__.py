"""The recipe behind `AutoClusterer`, free of scikit-learn."""
