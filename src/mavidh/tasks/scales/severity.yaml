title: severity
classes: [mild, moderate, severe]
instructions: The film as a whole is put in one class.
