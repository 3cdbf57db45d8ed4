<mujocoinclude>
  <body name="included" pos="0 1 0">
    <include file="geom.xml"/>
  </body>
</mujocoinclude>
