<!-- The MJCF source of servo_arm.usda: two position servos, and a camera frame without mass. -->
<mujoco model="servo_arm">
  <option timestep="0.004" integrator="implicitfast"/>
  <default>
    <geom type="capsule" friction="0.5"/>
    <joint axis="0 1 0" range="-90 90"/>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.6">
      <geom type="sphere" size="0.05" mass="4"/>
      <body name="upper_arm" pos="0.2 0 0">
        <joint name="shoulder" pos="-0.2 0 0"/>
        <geom size="0.03 0.1" euler="0 90 0" mass="2"/>
        <body name="forearm" pos="0.35 0 0">
          <joint name="elbow" pos="-0.15 0 0"/>
          <geom size="0.03 0.11" euler="0 90 0" mass="1"/>
          <body name="camera" pos="0.15 0 0"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="shoulder_servo" joint="shoulder" kp="100" kv="10" forcerange="-60 60"/>
    <position name="elbow_servo" joint="elbow" kp="40" kv="2" forcerange="-25 25"/>
  </actuator>
</mujoco>
